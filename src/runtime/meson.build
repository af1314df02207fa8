library_sources += files(
  'arguments.c',
  'interval.c',
  'launch.c',
  'layout.c',
  'overlap.c',
  'plan.c',
  'scalar.c',
  'search.c',
  'steps.c',
  'threads.c',
  'transfer.c',
)
