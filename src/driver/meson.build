library_sources += files('inspect.c', 'kernel.c', 'machines.c', 'options.c', 'pipeline.c', 'spills.c', 'tune.c')
