! The polynomials in temperature and salinity are evaluated once for each point, and serve its three pressures.
module seawater
  implicit none
  private
contains
  elemental subroutine densities(t, s, above, depth, below, at_top, rho, at_bottom)
    real(8), intent(in) :: t, s, above, depth, below
    real(8), intent(out) :: at_top, rho, at_bottom
    real(8) :: root, surface, k0, a, b
    root = sqrt(s)
    surface = 999.842594d0 + t * (6.793952d-2 + t * (-9.095290d-3 + t * (1.001685d-4 + t * (-1.120083d-6 + t * 6.536332d-9)))) &
              + s * (0.824493d0 + t * (-4.0899d-3 + t * (7.6438d-5 + t * (-8.2467d-7 + t * 5.3875d-9))) &
                     + root * (-5.72466d-3 + t * (1.0227d-4 - t * 1.6546d-6)) + 4.8314d-4 * s)
    k0 = 19652.21d0 + t * (148.4206d0 + t * (-2.327105d0 + t * (1.360477d-2 - t * 5.155288d-5))) &
         + s * (54.6746d0 + t * (-0.603459d0 + t * (1.09987d-2 - t * 6.1670d-5)) &
                + root * (7.944d-2 + t * (1.6483d-2 - t * 5.3009d-4)))
    a = 3.239908d0 + t * (1.43713d-3 + t * (1.16092d-4 - t * 5.77905d-7)) &
        + s * (2.2838d-3 + t * (-1.0981d-5 - t * 1.6078d-6) + 1.91075d-4 * root)
    b = 8.50935d-5 + t * (-6.12293d-6 + t * 5.2787d-8) + s * (-9.9348d-7 + t * (2.0816d-8 + t * 9.1697d-10))
    at_top = compressed(0.05d0 * (above + depth))
    rho = compressed(0.1d0 * depth)
    at_bottom = compressed(0.05d0 * (depth + below))
  contains
    pure real(8) function compressed(p)
      real(8), intent(in) :: p
      real(8) :: modulus
      modulus = k0 + p * (a + p * b)
      compressed = surface * modulus / (modulus - p)
    end function
  end subroutine

  subroutine blocked(ld, n, nz, t, s, depth, rho, n2) bind(c, name='seawater_blocked')
    integer, value :: ld, n, nz
    real(8), intent(in), dimension(ld, nz) :: t, s, depth
    real(8), intent(out), dimension(ld, nz) :: rho, n2
    real(8) :: upper(n), at_top, at_bottom
    integer :: i, k, next
    do i = 1, n
      call densities(t(i, 1), s(i, 1), depth(i, 1), depth(i, 1), depth(i, 2), at_top, rho(i, 1), upper(i))
    end do
    do k = 2, nz
      next = min(k + 1, nz)
      do i = 1, n
        call densities(t(i, k), s(i, k), depth(i, k - 1), depth(i, k), depth(i, next), at_top, rho(i, k), at_bottom)
        n2(i, k - 1) = 9.81d0 / 1026 * (at_top - upper(i)) / (depth(i, k) - depth(i, k - 1))
        upper(i) = at_bottom
      end do
    end do
    n2(:n, nz) = 0
  end subroutine

  subroutine columns(ld, n, nz, t, s, depth, rho, n2) bind(c, name='seawater_columns')
    integer, value :: ld, n, nz
    real(8), intent(in), dimension(nz, n) :: t, s, depth
    real(8), intent(out), dimension(nz, n) :: rho, n2
    real(8) :: d(0:nz + 1), at_top(nz), at_bottom(nz)
    integer :: i
    d = 0
    do i = 1, n
      d(1:nz) = depth(:, i)
      call densities(t(:, i), s(:, i), d(:nz - 1), d(1:nz), d(2:), at_top, rho(:, i), at_bottom)
      n2(:nz - 1, i) = 9.81d0 / 1026 * (at_top(2:) - at_bottom(:nz - 1)) / (d(2:nz) - d(1:nz - 1))
      n2(nz, i) = 0
    end do
  end subroutine
end module
