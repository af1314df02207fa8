# The package, from the source tree and on this build's library. tests/install/check-wheel tests it as installed.
python_with_numpy = disabler()
foreach needs : ['dask, numpy, xarray', 'numpy']
  foreach each : [python, find_program('/usr/bin/python3', required: false)]
    probe = 'import sys, @0@; assert sys.version_info >= (3, 11)'.format(needs)
    if not python_with_numpy.found() and each.found() and run_command(each, '-c', probe, check: false).returncode() == 0
      python_with_numpy = each
    endif
  endforeach
endforeach

if get_option('b_sanitize') != 'none'
  skipped += {'python': 'Python would not load the runtime of the sanitizers'}
elif not python_with_numpy.found()
  skipped += {'python': 'there is no Python 3.11 with NumPy here'}
else
  test(
    'python',
    python_with_numpy,
    args: [python_suite, meson.current_source_dir() / 'test_*.py'],
    env: {
      'SCAN_CACHE_DIR': 'off',
      'LD_LIBRARY_PATH': meson.project_build_root(),
      'PYTHONPATH': meson.project_source_root() / 'src/python',
    },
    depends: scanjit_library,
    timeout: 600,
  )
endif
