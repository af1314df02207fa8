# Each folder adds its Criterion files to test_sources, and may register tests of its own.
test_env = environment({
  'SCAN_CACHE_DIR': 'off',
  'CRITERION_VERBOSITY_LEVEL': '1', # names what it skips
  'ASAN_OPTIONS': 'abort_on_error=1',
  'UBSAN_OPTIONS': 'halt_on_error=1:abort_on_error=1:print_stacktrace=1',
})
test_include = include_directories('.')
test_args = ['-DCASES_DIR="@0@"'.format(meson.current_source_dir() / 'cases')]
test_sources = []
test_deps = []
python = find_program('python3')
python_suite = files('support/suite.py')
# What this build cannot test, with the reason. Each becomes a test that skips, so that scripts/test lists it.
skipped = {}
# Sanitizers make a test several times slower, and do not see into generated code, which is what these mostly run.
is_sanitized = get_option('b_sanitize') != 'none'
unit_filter = []
if is_sanitized
  unit_filter = ['--filter', '!(fast_math|functions|kessler|lanes|layouts|targets)/*']
  skipped += {'generated-code': 'under the sanitizers, the long sweeps over lanes, layouts and functions are left out'}
endif
if not netcdf_dep.found()
  skipped += {'netcdf': 'this build has no NetCDF'}
endif
if not mpi_dep.found()
  skipped += {'mpi': 'this build has no MPI'}
endif
if not is_variable('blas_route_example')
  skipped += {'example-blas': 'this build has no examples, or there is no CBLAS here'}
endif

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

foreach folder : ['support', 'ir', 'builder', 'parse', 'transform', 'interp', 'rewrite', 'lower', 'runtime', 'emit', 'jit', 'driver']
  subdir(folder)
endforeach
foreach folder : ['functions', 'random', 'fuzz', 'distribute', 'group', 'embedding', 'project', 'python']
  subdir(folder)
endforeach
if json_dep.found()
  subdir('cli')
  subdir('cases')
  subdir('gpu')
  if not is_sanitized
    subdir('statements')
  endif
else
  skipped += {'command': 'this build has no command'}
endif
if fortran_dep.found()
  subdir('fortran')
else
  skipped += {'fortran': 'this build has sanitizers or no examples, or there is no Fortran compiler here'}
endif
foreach name, reason : skipped
  test(name, find_program('sh'), args: ['-c', 'echo "$0"; exit 77', reason])
endforeach

unit_tests = executable('unit-tests', test_sources, dependencies: [support_dep, criterion_dep, test_deps])
test('unit', unit_tests, args: unit_filter, env: test_env, timeout: 900, priority: 1)
