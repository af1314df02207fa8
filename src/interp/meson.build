library_sources += files('interpret.c')
