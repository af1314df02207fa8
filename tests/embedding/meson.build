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

# It loads the library itself, and builds emitted C, so it is left out under the sanitizers.
if builds_source
  late_loader = executable(
    'late-loader',
    'late_loader.c',
    include_directories: public_include,
    dependencies: [openmp_dep, dependency('dl')],
  )
  test('late-loader', late_loader, args: scanjit_library, env: test_env, timeout: 120)
endif
