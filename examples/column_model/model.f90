! Runs the single-column model for 100 steps, on blocks of columns from a polar sea to a tropical one, and checks that
! each column conserves water. The build generates the module with: scanjit emit physics.scan --lang fortran
program model
  use columns
  use physics_scan
  implicit none

  integer, parameter :: steps = 100
  type(block_of_columns), allocatable :: grid(:)
  real(wp) :: at_start(nproma, blocks), drift
  integer :: b, step

  allocate (grid(blocks))
  do b = 1, blocks
    call initialise(grid(b), (b - 1) * nproma)
    at_start(:, b) = water(grid(b))
  end do
  call physics_compile()

  do step = 1, steps
    !$omp parallel do
    do b = 1, blocks
      associate (c => grid(b))
        call physics(c%t, c%vapour, c%liquid, c%ice, c%rain, c%snow, c%evaporation, c%rainfall, c%snowfall, &
                     c%p, c%mass, c%t_sea, c%wind, c%cooling, dt, c%outgoing)
      end associate
    end do
  end do

  print '(a)', ' sea (K)  evaporation (mm)  rain (mm)  snow (mm)  outgoing (W/m2)'
  drift = 0
  do b = 1, blocks
    associate (c => grid(b))
      print '(f8.1, f18.2, 2f11.2, f17.1)', mean(c%t_sea), mean(c%evaporation), mean(c%rainfall), mean(c%snowfall), &
        mean(c%outgoing)
      drift = max(drift, maxval(abs(water(c) / at_start(:, b) - 1)))
      if (.not. all(c%t > 150 .and. c%t < 330)) error stop 'a temperature is out of bounds'
      if (min(minval(c%vapour), minval(c%liquid), minval(c%ice), minval(c%rain), minval(c%snow)) < -1e-17_wp) &
        error stop 'an amount of water is negative'
    end associate
  end do
  print '(a, es8.1)', 'Largest relative change in the water of a column:', drift
  if (.not. drift < 1e-13_wp) error stop 'water is not conserved'
  if (mean(grid(1)%snowfall) < 0.1_wp .or. mean(grid(blocks)%rainfall) < 1) error stop 'too little has fallen'

contains

  ! What a column holds, and what has left it through the surface.
  function water(c)
    type(block_of_columns), intent(in) :: c
    real(wp) :: water(nproma)

    water = sum(c%mass * (c%vapour + c%liquid + c%ice + c%rain + c%snow), dim=2) + c%rainfall + c%snowfall - c%evaporation
  end function

  real(wp) function mean(x)
    real(wp), intent(in) :: x(:)

    mean = sum(x) / size(x)
  end function
end program
