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
python = find_program('python3')
python_suite = files('support/suite.py')
# Real model output belongs to others and is not in the repository. Tests that need it skip without it.
outside = meson.project_source_root() / '../shared'
test_env.set('SCANJIT_TEST_DATA', outside / 'data')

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

foreach folder : ['support', 'ir', 'builder', 'parse', 'interp', 'rewrite', 'lower', 'runtime', 'emit', 'jit', 'driver']
  subdir(folder)
endforeach
foreach folder : ['random', 'fuzz', 'distribute', 'group', 'embedding', 'project']
  subdir(folder)
endforeach
if json_dep.found()
  subdir('cli')
  subdir('cases')
endif
if fortran_dep.found()
  subdir('fortran')
endif

unit_tests = executable('unit-tests', test_sources, dependencies: [support_dep, criterion_dep, test_deps])
test('unit', unit_tests, env: test_env, timeout: 900, priority: 1)
