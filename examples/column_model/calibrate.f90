! Recovers two parameters of the single-column model from its own output, by gradient descent. The gradient comes from
! the adjoint of one time step, which is called on the stored states from the last to the first. The build generates it:
!   scanjit emit physics.scan --adjoint state,exchange,vapour_absorption --lang fortran
program calibrate
  use columns
  use physics_scan
  use physics_ad_scan
  implicit none

  integer, parameter :: steps = 12, most_iterations = 40
  real(wp), parameter :: truth(2) = [1.2e-3_wp, 0.196_wp], first_guess(2) = [2e-3_wp, 0.1_wp]
  real(wp), parameter :: t_error = 0.1_wp, vapour_error = 1e-3_wp

  type(block_of_columns), allocatable :: path(:)
  type(block_of_columns) :: observed
  real(wp) :: x(2), gradient(2), move(2), before(2), cost, rate
  integer :: iteration

  allocate (path(0:steps))
  call initialise(path(0), nproma * blocks / 2)
  call forecast(truth)
  observed = path(steps)

  ! The unknowns are the parameters' logarithms, and each step's length is that of Barzilai and Borwein (1988).
  print '(a)', ' iteration        cost    exchange  vapour_absorption'
  x = log(first_guess)
  move = 0
  before = 0
  do iteration = 0, most_iterations
    call forecast(exp(x))
    call misfit(exp(x), cost, gradient)
    gradient = gradient * exp(x)
    print '(i10, es12.2, es12.4, f19.5)', iteration, cost, exp(x)
    if (cost < 1e-8_wp) exit
    rate = 0.3_wp / norm2(gradient)
    if (dot_product(move, gradient - before) > 0) rate = min(rate, sum(move**2) / dot_product(move, gradient - before))
    move = -rate * gradient
    before = gradient
    x = x + move
  end do
  print '(a22, es12.4, f19.5)', 'The truth:', truth
  if (.not. all(abs(exp(x) / truth - 1) < 1e-3_wp)) error stop 'the parameters were not recovered'

contains

  subroutine forecast(parameters)
    real(wp), intent(in) :: parameters(2)
    integer :: step

    do step = 1, steps
      path(step) = path(step - 1)
      associate (c => path(step))
        call physics(c%t, c%vapour, c%liquid, c%ice, c%rain, c%snow, c%evaporation, c%rainfall, c%snowfall, &
                     c%p, c%mass, c%t_sea, c%wind, c%cooling, dt, c%outgoing, &
                     exchange=parameters(1), vapour_absorption=parameters(2))
      end associate
    end do
  end subroutine

  ! Half the squared distance of the forecast's end from what was observed, and its gradient.
  subroutine misfit(parameters, cost, gradient)
    real(wp), intent(in) :: parameters(2)
    real(wp), intent(out) :: cost, gradient(2)
    type(block_of_columns) :: c, ad
    real(wp) :: share(2)
    integer :: step

    ad%t = (path(steps)%t - observed%t) / t_error**2
    ad%vapour = (path(steps)%vapour - observed%vapour) / vapour_error**2
    ad%outgoing = 0
    cost = (sum((ad%t * t_error)**2) + sum((ad%vapour * vapour_error)**2)) / 2
    gradient = 0
    do step = steps, 1, -1
      c = path(step - 1)
      call physics_ad(c%t, c%vapour, c%liquid, c%ice, c%rain, c%snow, c%evaporation, c%rainfall, c%snowfall, &
                      c%p, c%mass, c%t_sea, c%wind, c%cooling, dt, &
                      ad%t, ad%vapour, ad%liquid, ad%ice, ad%rain, ad%snow, ad%evaporation, ad%rainfall, ad%snowfall, &
                      ad%outgoing, c%outgoing, exchange_ad=share(1), vapour_absorption_ad=share(2), &
                      exchange=parameters(1), vapour_absorption=parameters(2))
      gradient = gradient + share
    end do
  end subroutine
end program
