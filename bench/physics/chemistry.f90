! The factorisation and the solves are written out, as a chemical preprocessor would, with the pivots inverted once.
module chemistry
  implicit none
  private
  real(8), parameter :: gam = 1 + 1 / sqrt(2d0)
contains
  pure subroutine tendency(y, k, f)
    real(8), intent(in) :: y(4), k(5)
    real(8), intent(out) :: f(4)
    real(8) :: r(5)
    r(1) = k(1) * y(2); r(2) = k(2) * y(1) * y(3); r(3) = k(3) * y(2) * y(3); r(4) = k(4) * y(4); r(5) = k(5) * y(1) * y(4)
    f(1) = r(1) - r(2) - r(5)
    f(2) = r(2) - r(1) - r(3) + r(4) + 2 * r(5)
    f(3) = r(1) - r(2) - r(3) + r(4)
    f(4) = r(3) - r(4) - r(5)
  end subroutine

  pure subroutine factor(y, k, m)
    real(8), intent(in) :: y(4), k(5)
    real(8), intent(out) :: m(4, 4)
    m(1, 1) = 1 + k(2) * y(3) + k(5) * y(4); m(1, 2) = -k(1); m(1, 3) = k(2) * y(1); m(1, 4) = k(5) * y(1)
    m(2, 1) = -k(2) * y(3) - 2 * k(5) * y(4); m(2, 2) = 1 + k(1) + k(3) * y(3)
    m(2, 3) = k(3) * y(2) - k(2) * y(1); m(2, 4) = -k(4) - 2 * k(5) * y(1)
    m(3, 1) = k(2) * y(3); m(3, 2) = k(3) * y(3) - k(1); m(3, 3) = 1 + k(2) * y(1) + k(3) * y(2); m(3, 4) = -k(4)
    m(4, 1) = k(5) * y(4); m(4, 2) = -k(3) * y(3); m(4, 3) = -k(3) * y(2); m(4, 4) = 1 + k(4) + k(5) * y(1)
    m(1, 1) = 1 / m(1, 1)
    m(2:, 1) = m(2:, 1) * m(1, 1)
    m(2:, 2) = m(2:, 2) - m(2:, 1) * m(1, 2)
    m(2:, 3) = m(2:, 3) - m(2:, 1) * m(1, 3)
    m(2:, 4) = m(2:, 4) - m(2:, 1) * m(1, 4)
    m(2, 2) = 1 / m(2, 2)
    m(3:, 2) = m(3:, 2) * m(2, 2)
    m(3:, 3) = m(3:, 3) - m(3:, 2) * m(2, 3)
    m(3:, 4) = m(3:, 4) - m(3:, 2) * m(2, 4)
    m(3, 3) = 1 / m(3, 3)
    m(4, 3) = m(4, 3) * m(3, 3)
    m(4, 4) = 1 / (m(4, 4) - m(4, 3) * m(3, 4))
  end subroutine

  pure subroutine solve(m, x)
    real(8), intent(in) :: m(4, 4)
    real(8), intent(inout) :: x(4)
    x(2) = x(2) - m(2, 1) * x(1)
    x(3) = x(3) - m(3, 1) * x(1) - m(3, 2) * x(2)
    x(4) = (x(4) - m(4, 1) * x(1) - m(4, 2) * x(2) - m(4, 3) * x(3)) * m(4, 4)
    x(3) = (x(3) - m(3, 4) * x(4)) * m(3, 3)
    x(2) = (x(2) - m(2, 3) * x(3) - m(2, 4) * x(4)) * m(2, 2)
    x(1) = (x(1) - m(1, 2) * x(2) - m(1, 3) * x(3) - m(1, 4) * x(4)) * m(1, 1)
  end subroutine

  ! The rates have a loop of their own, since a call of exp would spill the matrix from the registers.
  subroutine blocked(ld, n, nz, no, no2, o3, no3, t, p, light, dt) bind(c, name='chemistry_blocked')
    integer, value :: ld, n, nz
    real(8), intent(inout), dimension(ld, nz) :: no, no2, o3, no3
    real(8), intent(in) :: t(ld, nz), p(ld, nz), light(ld, nz), dt
    integer, parameter :: strip = 64
    real(8) :: rates(strip, 3), cold, air, k(5), scaled(5), y(4), next(4), m(4, 4), k1(4), k2(4)
    integer :: i, z, first
    do z = 1, nz
      do first = 0, n - 1, strip
        do i = first + 1, min(first + strip, n)
          cold = 1 / t(i, z)
          air = 7.243d7 * p(i, z) * cold
          rates(i - first, 1) = air * 3d-12 * exp(-1500 * cold)
          rates(i - first, 2) = air * 1.2d-13 * exp(-2450 * cold)
          rates(i - first, 3) = air * 1.5d-11 * exp(170 * cold)
        end do
        do i = first + 1, min(first + strip, n)
          k(1) = light(i, z); k(2) = rates(i - first, 1); k(3) = rates(i - first, 2)
          k(4) = 20 * light(i, z); k(5) = rates(i - first, 3)
          y(1) = no(i, z); y(2) = no2(i, z); y(3) = o3(i, z); y(4) = no3(i, z)
          scaled = gam * dt * k
          call factor(y, scaled, m)
          call tendency(y, k, k1)
          call solve(m, k1)
          next = y + dt * k1
          call tendency(next, k, k2)
          k2 = k2 - 2 * k1
          call solve(m, k2)
          next = max(y + dt * (1.5d0 * k1 + 0.5d0 * k2), 0d0)
          no(i, z) = next(1); no2(i, z) = next(2); o3(i, z) = next(3); no3(i, z) = next(4)
        end do
      end do
    end do
  end subroutine
end module
