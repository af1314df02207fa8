embedding_tests = executable(
  'embedding-tests',
  process_sources,
  files(
    'test_allocation.c',
    'test_floats.c',
    'test_large_arrays.c',
    'test_limits.c',
    'test_processes.c',
    'test_quiet.c',
    'test_threads.c',
  ),
  dependencies: [support_dep, criterion_dep],
)
test('embedding', embedding_tests, env: test_env, timeout: 900)

# Free of Criterion, whose runner crashes under ThreadSanitizer. scripts/check-races builds it with that.
threaded_driver = executable('threaded-driver', sums_source, 'threaded_driver.c', dependencies: support_dep)
test('threaded-driver', threaded_driver, env: test_env, timeout: 300)
