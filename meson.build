project(
  'scanjit',
  'c',
  version: '0.2.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
# Contraction would let the interpreter round differently from the generated code.
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', language: 'c')
# A switch with no default must name every operation or kind, so that a new one cannot be forgotten.
add_project_arguments('-Werror=switch', language: 'c')
# Generated code lacks the type signature that clang's sanitizer looks for in front of a function.
add_project_arguments(cc.get_supported_arguments('-fno-sanitize=function'), language: 'c')

# Meson's own search finds only the default LLVM, which is too old on Debian 12.
llvm_config = disabler()
foreach suffix : ['', '-19', '-20', '-21', '-22']
  if not llvm_config.found()
    llvm_config = find_program('llvm-config' + suffix, version: '>=19', required: false)
  endif
endforeach
if not llvm_config.found()
  error('scanjit needs LLVM 19 or later; on Debian, install llvm-19-dev')
endif
# Linked by file name: with LLVM's folder on the search path, its libomp would replace the compiler's OpenMP.
is_wheel = get_option('python')
llvm_files = ['--link-shared', '--libfiles']
llvm_needs = []
if is_wheel
  llvm_files = ['--link-static', '--libfiles', 'aarch64', 'orcdebugging', 'orcjit', 'passes', 'x86']
  llvm_files += run_command(llvm_config, '--components', check: true).stdout().contains('perfjit') ? 'perfjitevents' : []
  llvm_needs = ['-l:libstdc++.so.6', '-l:libz.so.1', '-l:libzstd.so.1']
endif
llvm_dep = declare_dependency(
  compile_args: ['-isystem', run_command(llvm_config, '--includedir', check: true).stdout().strip()],
  link_args: run_command(llvm_config, llvm_files, check: true).stdout().split() + llvm_needs,
)

openmp_dep = dependency('openmp', required: false)
if not openmp_dep.found()
  openmp_dep = declare_dependency(compile_args: '-fopenmp', link_args: '-fopenmp')
endif
if not cc.has_header('omp.h', dependencies: openmp_dep)
  error('this compiler has no OpenMP header; on Debian, build with gcc, or install the libomp-*-dev of your clang')
endif
math_dep = cc.find_library('m', required: false)
netcdf_dep = dependency('netcdf', required: get_option('netcdf'))
sleef_dep = dependency('sleef')
sleef_has_prefixes = cc.has_function('Sleef_finz_expd1_u10purecfma', dependencies: sleef_dep)
xxhash_dep = dependency('libxxhash', static: is_wheel)
library_deps = [llvm_dep, openmp_dep, math_dep, sleef_dep, xxhash_dep, dependency('threads')]

public_include = include_directories('include')
private_include = include_directories('include', 'src', '.')

library_sources = []
subdir('src/base')
subdir('src/ir')
subdir('src/builder')
subdir('src/parse')
subdir('src/transform')
subdir('src/interp')
subdir('src/rewrite')
subdir('src/lower')
subdir('src/passes')
subdir('src/runtime')
subdir('src/emit')
subdir('jit')
subdir('src/driver')
subdir('src/group')
subdir('src/distribute')

# The tests link these objects directly, to reach what the shared library hides.
library_objects = static_library(
  'scanjit-objects',
  library_sources,
  c_args: [
    '-DSCAN_NO_CALLERS',
    '-DSCAN_VERSION="@0@"'.format(meson.project_version()),
    '-DSLEEF_HAS_PREFIXES=@0@'.format(sleef_has_prefixes.to_int()),
  ],
  include_directories: private_include,
  dependencies: library_deps,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
export_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'scripts/packaging/exports.map']
# Threads end after dlclose too, and then run this library's destructor for their scratch.
library_link_args = ['-Wl,-z,nodelete', export_args]
if is_wheel
  subdir('src/python')
  subdir_done()
endif
scanjit_library = shared_library(
  'scanjit',
  link_whole: library_objects,
  link_args: library_link_args,
  dependencies: library_deps,
  version: meson.project_version(),
  soversion: 0,
  install: true,
)
scanjit_dep = declare_dependency(link_with: scanjit_library, include_directories: public_include)
internal_dep = declare_dependency(
  link_with: library_objects,
  include_directories: private_include,
  dependencies: library_deps,
)
meson.override_dependency('scanjit', scanjit_dep)

# A project that takes scanjit as a subproject gets the library alone, unless it enables more.
fs = import('fs')
is_subproject = meson.is_subproject()
mpi_dep = dependency('mpi', language: 'c', required: get_option('mpi').disable_auto_if(is_subproject))
if mpi_dep.found()
  mpi_dep = mpi_dep.as_system()
  mpirun = find_program('scripts/mpirun-local')
  subdir('src/group/mpi')
endif
subdir('scripts/packaging')
json_dep = dependency('json-c', required: get_option('cli').disable_auto_if(is_subproject))
subdir('src/cli')
fortran_dep = dependency('', required: false)
has_examples = get_option('examples').disable_auto_if(is_subproject).allowed()
# The sanitizers' runtime comes from the C compiler, and a Fortran program would not link it.
if has_examples and get_option('b_sanitize') == 'none' and add_languages('fortran', required: false, native: false)
  fortran_dep = declare_dependency(
    link_with: static_library('scanjit-fortran', 'include/scanjit/scanjit.f90'),
    dependencies: scanjit_dep,
  )
endif
if has_examples
  subdir('examples')
endif
if get_option('bench').disable_auto_if(is_subproject).allowed() and fs.exists('bench/meson.build')
  subdir('bench')
  if mpi_dep.found()
    subdir('bench/distributed')
  endif
endif
criterion_dep = dependency('criterion', required: get_option('tests').disable_auto_if(is_subproject))
if criterion_dep.found()
  subdir('tests')
endif
