library_sources += files(
  'hoist.c',
  'prefetch.c',
  'sink.c',
  'storage.c',
  'unroll.c',
  'varying.c',
  'widen_control.c',
  'widen_memory.c',
  'widen_tiles.c',
  'widen_values.c',
)
