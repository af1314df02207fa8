test('fortran', executable('fortran-tests', 'test_module.f90', dependencies: fortran_dep), env: test_env)
