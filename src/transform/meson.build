library_sources += files(
  'activity.c',
  'add_axis.c',
  'adjoint.c',
  'adjoint_loops.c',
  'arrays.c',
  'cotangent.c',
  'crossings.c',
  'derivative.c',
  'scalarise.c',
  'slopes.c',
  'tangent.c',
  'tape.c',
)
