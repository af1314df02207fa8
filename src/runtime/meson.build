runtime_sources = files(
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
library_sources += runtime_sources

# Emitted source embeds these.
runtime_files = runtime_sources + files(
  'call.h',
  'descriptor.h',
  'interval.h',
  'launch.h',
  'layout.h',
  'ops.def',
  'plan.h',
  'scalar.h',
  'search.h',
  'steps.h',
  'streaming.h',
  'transfer.h',
)
