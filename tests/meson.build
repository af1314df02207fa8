# Each folder adds its Criterion files to test_sources, and may register tests of its own.
test_env = environment({
  'SCAN_CACHE_DIR': 'off',
  'ASAN_OPTIONS': 'abort_on_error=1',
  'UBSAN_OPTIONS': 'halt_on_error=1:abort_on_error=1:print_stacktrace=1',
})
test_include = include_directories('.')
test_args = ['-DCASES_DIR="@0@"'.format(meson.current_source_dir() / 'cases')]
test_sources = []
test_deps = []

# Free of Criterion, so that plain executables can use it too.
support_dep = declare_dependency(
  link_with: static_library(
    'support',
    ['support/arrays.c', 'support/compare.c'],
    c_args: test_args,
    dependencies: internal_dep,
  ),
  compile_args: test_args,
  include_directories: test_include,
  dependencies: internal_dep,
)

foreach folder : ['support', 'base', 'ir', 'build', 'parse', 'interp', 'rewrite', 'lower', 'jit', 'random', 'fuzz', 'cli']
  if fs.exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach

unit_tests = executable('unit-tests', test_sources, dependencies: [support_dep, criterion_dep, test_deps])
test('unit', unit_tests, env: test_env, timeout: 900, priority: 1)
