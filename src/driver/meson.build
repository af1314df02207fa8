library_sources += files('caches.c', 'inspect.c', 'kernel.c', 'machines.c', 'options.c', 'pipeline.c', 'spills.c', 'tune.c')
