library_sources += files('add_axis.c')
