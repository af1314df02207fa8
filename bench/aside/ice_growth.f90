module ice_growth
  implicit none
  private
  real(8), parameter :: pi = 3.141592653589793d0, ls = 2.834d6, lf = 3.34d5, cp = 1004.64d0, rv = 461.5d0, least = 1d-9
  integer, parameter :: strip = 16
contains
  elemental real(8) function is_active(t, qc, qi, qs)
    real(8), value :: t, qc, qi, qs
    is_active = merge(1d0, 0d0, min(273.15d0 - t, qc + qi + qs - least) > 0)
  end function

  ! At most a strip of points, under a mask. The powers are skipped when none has snow.
  subroutine grow(m, t, qv, qc, qi, qs, p, rho, dt)
    integer, intent(in) :: m
    real(8), intent(inout), dimension(m) :: t, qv, qc, qi, qs
    real(8), intent(in) :: p(m), rho(m), dt
    real(8), dimension(strip) :: step, drive, grown, frozen, rimed, deposited
    real(8) :: es, excess, log_intercept, log_slope, root_speed, snowy
    integer :: i
    do i = 1, m
      step(i) = dt * is_active(t(i), qc(i), qi(i), qs(i))
      es = 611.2d0 * exp(21.8746d0 * (t(i) - 273.15d0) / (t(i) - 7.66d0))
      excess = qv(i) * (p(i) - es) / (0.622d0 * es) - 1
      drive(i) = step(i) * excess * t(i)**2 * es / (rho(i) * (ls * ls / (0.0243d0 * rv) * es + rv / 2.26d-5 * t(i)**3))
      grown(i) = max(65.2d0 * drive(i) * sqrt(rho(i) * qi(i) * 1d3 * exp(-0.639d0 + 12.96d0 * min(excess, 0.25d0))), -qi(i))
      frozen(i) = min(qc(i), step(i) * 1d-9 * (exp(0.66d0 * (273.15d0 - t(i))) - 1) * rho(i) * qc(i)**2)
      rimed(i) = 0
      deposited(i) = 0
    end do
    if (maxval(qs) > least) then
      do i = 1, m
        snowy = merge(1d0, 0d0, qs(i) > least)
        log_intercept = log(2d6) + 0.12d0 * (273.15d0 - t(i))
        log_slope = 0.25d0 * (log(pi * 100) + log_intercept - log(rho(i) * max(qs(i), least)))
        root_speed = sqrt(11.72d0) * exp(-0.2d0 * log(1d-5 * p(i)))
        rimed(i) = snowy * min(qc(i) - frozen(i), step(i) * pi / 4 * gamma(3.41d0) * root_speed**2 * qc(i) &
                               * exp(log_intercept - 3.41d0 * log_slope))
        deposited(i) = snowy * max(4 * drive(i) * (0.65d0 * exp(log_intercept - 2 * log_slope) + 0.44d0 * gamma(2.705d0) &
                                   * root_speed * sqrt(rho(i) / 1.718d-5) * exp(log_intercept - 2.705d0 * log_slope)), -qs(i))
      end do
    end if
    do i = 1, m
      t(i) = t(i) + (ls * (grown(i) + deposited(i)) + lf * (frozen(i) + rimed(i))) / cp
      qv(i) = qv(i) - grown(i) - deposited(i)
      qc(i) = qc(i) - frozen(i) - rimed(i)
      qi(i) = qi(i) + grown(i) + frozen(i)
      qs(i) = qs(i) + rimed(i) + deposited(i)
    end do
  end subroutine

  subroutine blocked(ld, n, nz, t, qv, qc, qi, qs, p, rho, dt) bind(c, name='ice_growth_blocked')
    integer, value :: ld, n, nz
    real(8), intent(inout), dimension(ld, nz) :: t, qv, qc, qi, qs
    real(8), intent(in) :: p(ld, nz), rho(ld, nz), dt
    integer :: i, j, k
    do k = 1, nz
      do i = 1, n, strip
        j = min(i + strip - 1, n)
        if (sum(is_active(t(i:j, k), qc(i:j, k), qi(i:j, k), qs(i:j, k))) > 0) &
          call grow(j - i + 1, t(i, k), qv(i, k), qc(i, k), qi(i, k), qs(i, k), p(i, k), rho(i, k), dt)
      end do
    end do
  end subroutine

  subroutine listed(ld, n, nz, t, qv, qc, qi, qs, p, rho, dt) bind(c, name='ice_growth_listed')
    integer, value :: ld, n, nz
    real(8), intent(inout), dimension(ld * nz) :: t, qv, qc, qi, qs
    real(8), intent(in) :: p(ld * nz), rho(ld * nz), dt
    real(8) :: w(strip, 7), active(strip)
    integer :: list(n * nz + 1), i, j, k, m, first, used
    m = 0
    do k = 0, nz - 1
      do first = k * ld + 1, k * ld + n, strip
        j = min(first + strip - 1, k * ld + n)
        used = j - first + 1
        active(:used) = is_active(t(first:j), qc(first:j), qi(first:j), qs(first:j))
        if (sum(active(:used)) == 0) cycle
        do i = 1, used
          list(m + 1) = first + i - 1
          m = m + int(active(i))
        end do
      end do
    end do
    do first = 0, m - 1, strip
      used = min(strip, m - first)
      do i = 1, strip
        j = list(first + min(i, used))
        w(i, :) = [t(j), qv(j), qc(j), qi(j), qs(j), p(j), rho(j)]
      end do
      call grow((used + 3) / 4 * 4, w(1, 1), w(1, 2), w(1, 3), w(1, 4), w(1, 5), w(1, 6), w(1, 7), dt)
      do i = 1, used
        j = list(first + i)
        t(j) = w(i, 1); qv(j) = w(i, 2); qc(j) = w(i, 3); qi(j) = w(i, 4); qs(j) = w(i, 5)
      end do
    end do
  end subroutine
end module
