test_sources += files('test_functions.c', 'test_lanes.c', 'test_outline.c')
if netcdf_dep.found()
  test_sources += files('test_kessler.c')
  test_deps += netcdf_dep
endif

cache_tests = executable(
  'cache-tests',
  process_sources,
  files('test_cache_bounds.c', 'test_cache_damage.c', 'test_cache_folders.c', 'test_cache_key.c'),
  dependencies: [support_dep, criterion_dep],
)
test('cache', cache_tests, env: test_env, timeout: 900)
