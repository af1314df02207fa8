library_sources += files('arena.c', 'error.c', 'file.c', 'limit.c', 'log.c', 'memory.c', 'npy.c', 'source.c', 'table.c', 'text.c')
