# Where a temporary lies, and when its memory is used again, depends on the optimiser.
expectations = static_library('expectations', 'expectations.f90')
foreach name, levels : {'module': ['2'], 'temporaries': ['0', '2']}
  foreach level : levels
    title = 'fortran-@0@-O@1@'.format(name, level)
    program = executable(
      title,
      'test_@0@.f90'.format(name),
      link_with: expectations,
      dependencies: fortran_dep,
      override_options: ['optimization=' + level],
    )
    test(title, program, env: test_env)
  endforeach
endforeach
