library_sources += files('concat.c', 'halos.c', 'loops.c', 'lower.c', 'places.c', 'prefetch.c', 'repeats.c', 'reuse.c', 'rings.c', 'staging.c', 'tables.c', 'unchanged.c')
