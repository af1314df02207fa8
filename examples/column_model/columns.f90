! The single-column model's blocks of columns, and how they start.
module columns
  use, intrinsic :: iso_fortran_env, only: wp => real64
  implicit none

  integer, parameter :: nproma = 32, nz = 40, blocks = 8
  real(wp), parameter :: dt = 300, gravity = 9.80665_wp, p_surface = 1e5_wp, p_top = 5e3_wp

  type :: block_of_columns
    real(wp), dimension(nproma, nz) :: t, vapour, liquid = 0, ice = 0, rain = 0, snow = 0, p, mass, cooling
    real(wp), dimension(nproma) :: t_sea, wind, outgoing, evaporation = 0, rainfall = 0, snowfall = 0
  end type

contains

  ! A moist troposphere of 6.5 K/km, which is cooled most in its middle.
  subroutine initialise(c, first)
    type(block_of_columns), intent(inout) :: c
    integer, intent(in) :: first
    real(wp) :: edges(0:nz), sigma, e(nproma)
    integer :: i, k

    edges = [(p_surface - (p_surface - p_top) * (real(k, wp) / nz)**1.5_wp, k=0, nz)]
    c%t_sea = [(272 + 30 * real(first + i, wp) / (nproma * blocks), i=1, nproma)]
    c%wind = [(5 + mod(first + i, 7), i=1, nproma)]
    do k = 1, nz
      sigma = (edges(k - 1) + edges(k)) / (2 * p_surface)
      c%p(:, k) = sigma * p_surface
      c%mass(:, k) = (edges(k - 1) - edges(k)) / gravity
      c%t(:, k) = max((c%t_sea - 3) * sigma**0.19_wp, 205._wp)
      e = 610.94_wp * exp(17.625_wp * (c%t(:, k) - 273.15_wp) / (c%t(:, k) - 30.11_wp))
      c%vapour(:, k) = 0.9_wp * sqrt(sigma) * 0.622_wp * e / c%p(:, k)
      c%cooling(:, k) = 30._wp / 86400 * max((1 - sigma) * (sigma - 0.2_wp) / 0.16_wp, 0._wp)
    end do
  end subroutine
end module
