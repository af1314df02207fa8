module melting
  implicit none
  private
  real, parameter :: lv = 2.501e6, lf = 3.34e5, cp = 1004.64, least = 1e-8
  integer, parameter :: strip = 32
contains
  elemental real function is_active(t, qs)
    real, value :: t, qs
    is_active = merge(1., 0., min(qs - least, t - 273.15) > 0)
  end function

  ! At most a strip of points, which iterate until all have converged.
  subroutine find_melt(m, t, qs, qv, p, dt, melted)
    integer, intent(in) :: m
    real, intent(in) :: t(m), qs(m), qv(m), p(m), dt
    real, intent(out) :: melted(m)
    real :: tw(strip), going(strip), es, saturated, step, r
    integer :: i
    tw(:m) = t
    going(:m) = is_active(t, qs)
    do while (sum(going(:m)) > 0)
      do i = 1, m
        r = 1 / (tw(i) - 29.65)
        es = 611.2 * exp(17.67 * (tw(i) - 273.15) * r)
        saturated = 0.622 * es / (p(i) - 0.378 * es)
        step = going(i) * (tw(i) - t(i) + lv / cp * (saturated - qv(i))) / (1 + lv / cp * 4302.645 * saturated * r * r)
        tw(i) = tw(i) - step
        going(i) = merge(1., 0., abs(step) > 0.01)
      end do
    end do
    melted = is_active(t, qs) * min(qs, dt * 2e-5 * max(tw(:m) - 273.15, 0.) * exp(0.55 * log(max(qs, least))))
  end subroutine

  subroutine blocked(ld, n, nz, t, qr, qs, qv, p, dt) bind(c, name='melting_blocked')
    integer, value :: ld, n, nz
    real, intent(inout), dimension(ld, nz) :: t, qr, qs
    real, intent(in) :: qv(ld, nz), p(ld, nz), dt
    real :: melted(strip)
    integer :: i, j, k, m
    do k = 1, nz
      do i = 1, n, strip
        j = min(i + strip - 1, n)
        m = j - i + 1
        if (sum(is_active(t(i:j, k), qs(i:j, k))) == 0) cycle
        call find_melt(m, t(i, k), qs(i, k), qv(i, k), p(i, k), dt, melted)
        t(i:j, k) = t(i:j, k) - lf / cp * melted(:m)
        qr(i:j, k) = qr(i:j, k) + melted(:m)
        qs(i:j, k) = qs(i:j, k) - melted(:m)
      end do
    end do
  end subroutine

  subroutine listed(ld, n, nz, t, qr, qs, qv, p, dt) bind(c, name='melting_listed')
    integer, value :: ld, n, nz
    real, intent(inout), dimension(ld * nz) :: t, qr, qs
    real, intent(in) :: qv(ld * nz), p(ld * nz), dt
    real :: w(strip, 4), melted(strip)
    integer :: list(n * nz + 1), i, j, k, m, first, used
    m = 0
    do k = 0, nz - 1
      do first = k * ld + 1, k * ld + n, strip
        j = min(first + strip - 1, k * ld + n)
        if (maxval(qs(first:j)) <= least) cycle
        do i = first, j
          list(m + 1) = i
          m = m + int(is_active(t(i), qs(i)))
        end do
      end do
    end do
    do first = 0, m - 1, strip
      used = min(strip, m - first)
      do i = 1, (used + 7) / 8 * 8
        j = list(first + min(i, used))
        w(i, :) = [t(j), qs(j), qv(j), p(j)]
      end do
      call find_melt((used + 7) / 8 * 8, w(1, 1), w(1, 2), w(1, 3), w(1, 4), dt, melted)
      do i = 1, used
        j = list(first + i)
        t(j) = t(j) - lf / cp * melted(i); qr(j) = qr(j) + melted(i); qs(j) = qs(j) - melted(i)
      end do
    end do
  end subroutine
end module
