library_sources += files('loops.c', 'lower.c', 'places.c', 'reuse.c', 'staging.c')
