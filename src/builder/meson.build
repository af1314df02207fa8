library_sources += files(
  'arguments.c',
  'arrays.c',
  'columns.c',
  'concat.c',
  'elements.c',
  'finish.c',
  'patterns.c',
  'reductions.c',
  'scopes.c',
  'steps.c',
  'types.c',
  'views.c',
)
