test_sources += files(
  'outcomes.c',
  'test_amendments.c',
  'test_auto.c',
  'test_combinators.c',
  'test_compose.c',
  'test_fast_math.c',
  'test_fusion.c',
  'test_less_work.c',
  'test_plug_ins.c',
  'test_prefixes.c',
  'test_recognize.c',
  'test_scatters.c',
  'test_schedules.c',
  'test_strings.c',
  'test_trees.c',
)
if has_examples
  test('example-plug-in', plug_in_example, env: test_env, suite: 'project')
endif
