! The factorisation and the solves are written out, as a chemical preprocessor would, with the pivots inverted once.
module chemistry
  implicit none
  private
  real(8), parameter :: gam = 1 + 1 / sqrt(2d0)
  integer, parameter :: strip = 32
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

  ! Each stage has a loop of its own, since one long chain of divisions would leave the processor waiting.
  subroutine blocked(ld, n, nz, no, no2, o3, no3, t, p, light, dt) bind(c, name='chemistry_blocked')
    integer, value :: ld, n, nz
    real(8), intent(inout), dimension(ld, nz) :: no, no2, o3, no3
    real(8), intent(in) :: t(ld, nz), p(ld, nz), light(ld, nz), dt
    integer :: i, z
    do z = 1, nz
      do i = 1, n, strip
        call advance(min(strip, n - i + 1), no(i, z), no2(i, z), o3(i, z), no3(i, z), t(i, z), p(i, z), light(i, z), dt)
      end do
    end do
  end subroutine

  subroutine advance(n, no, no2, o3, no3, t, p, light, dt)
    integer, intent(in) :: n
    real(8), intent(inout), dimension(n) :: no, no2, o3, no3
    real(8), intent(in) :: t(n), p(n), light(n), dt
    real(8) :: rates(strip, 5), lu(strip, 4, 4), first(strip, 4), cold(strip), air
    real(8) :: k(5), y(4), m(4, 4), k1(4), k2(4)
    integer :: i
    cold(:n) = 1 / t
    do i = 1, n
      air = 7.243d7 * p(i) * cold(i)
      rates(i, 1) = light(i)
      rates(i, 2) = air * 3d-12 * exp(-1500 * cold(i))
      rates(i, 3) = air * 1.2d-13 * exp(-2450 * cold(i))
      rates(i, 4) = 20 * light(i)
      rates(i, 5) = air * 1.5d-11 * exp(170 * cold(i))
    end do
    do i = 1, n
      y = [no(i), no2(i), o3(i), no3(i)]
      k = gam * dt * rates(i, :)
      call factor(y, k, m)
      lu(i, :, 1) = m(:, 1); lu(i, :, 2) = m(:, 2); lu(i, :, 3) = m(:, 3); lu(i, :, 4) = m(:, 4)
    end do
    do i = 1, n
      y = [no(i), no2(i), o3(i), no3(i)]
      k = rates(i, :)
      m(:, 1) = lu(i, :, 1); m(:, 2) = lu(i, :, 2); m(:, 3) = lu(i, :, 3); m(:, 4) = lu(i, :, 4)
      call tendency(y, k, k1)
      call solve(m, k1)
      first(i, :) = k1
    end do
    do i = 1, n
      k1 = first(i, :)
      y = [no(i), no2(i), o3(i), no3(i)] + dt * k1
      k = rates(i, :)
      m(:, 1) = lu(i, :, 1); m(:, 2) = lu(i, :, 2); m(:, 3) = lu(i, :, 3); m(:, 4) = lu(i, :, 4)
      call tendency(y, k, k2)
      k2 = k2 - 2 * k1
      call solve(m, k2)
      y = max(y + 0.5d0 * dt * (k1 + k2), 0d0)
      no(i) = y(1); no2(i) = y(2); o3(i) = y(3); no3(i) = y(4)
    end do
  end subroutine
end module
