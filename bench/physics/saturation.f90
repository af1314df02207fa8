module saturation
  implicit none
  private
  real(8), parameter :: cp = 1004.64d0, lv = 2.501d6, eps = 0.622d0
  integer, parameter :: strip = 16
contains
  elemental real(8) function qsat(t, p)
    real(8), intent(in) :: t, p
    real(8) :: es
    es = 611.2d0 * exp(17.67d0 * (t - 273.15d0) / (t - 29.65d0))
    qsat = eps * es / (p - (1 - eps) * es)
  end function

  ! Newton's method on at most a strip of points, until all have converged. Gives the condensate.
  subroutine condense(m, t0, qt, p, c)
    integer, intent(in) :: m
    real(8), intent(in) :: t0(m), qt(m), p(m)
    real(8), intent(out) :: c(m)
    real(8) :: t(strip), qs, d, square, largest
    integer :: i
    t(:m) = t0
    do
      largest = 0
      do i = 1, m
        qs = qsat(t(i), p(i))
        square = (t(i) - 29.65d0)**2
        d = (t(i) - t0(i) - lv / cp * (qt(i) - qs)) * square / (square + lv / cp * qs * 4302.645d0)
        t(i) = t(i) - d
        largest = max(largest, abs(d))
      end do
      if (largest <= 1d-6) exit
    end do
    c = max(t(:m) - t0, 0d0) * (cp / lv)
  end subroutine

  subroutine blocked(ld, n, nz, th, qv, qc, qr, p, exner, dt) bind(c, name='saturation_blocked')
    integer, value :: ld, n, nz
    real(8), intent(inout), dimension(ld, nz) :: th, qv, qc, qr
    real(8), intent(in) :: p(ld, nz), exner(ld, nz), dt
    real(8) :: t0(n), qt(n), excess(n), c(n), converted
    integer :: i, k, last
    do k = 1, nz
      do i = 1, n
        t0(i) = th(i, k) * exner(i, k) - lv / cp * qc(i, k)
        qt(i) = qv(i, k) + qc(i, k)
        excess(i) = qt(i) - qsat(t0(i), p(i, k))
        c(i) = 0
      end do
      do i = 1, n, strip
        last = min(i + strip - 1, n)
        if (maxval(excess(i:last)) > 0) call condense(last - i + 1, t0(i), qt(i), p(i, k), c(i))
      end do
      do i = 1, n
        converted = dt * 1d-3 * max(c(i) - 5d-4, 0d0)
        th(i, k) = (t0(i) + lv / cp * c(i)) / exner(i, k)
        qv(i, k) = qt(i) - c(i)
        qc(i, k) = c(i) - converted
        qr(i, k) = qr(i, k) + converted
      end do
    end do
  end subroutine

  ! Evaporates all cloud, and then condenses at the block's supersaturated points.
  subroutine listed(ld, n, nz, th, qv, qc, qr, p, exner, dt) bind(c, name='saturation_listed')
    integer, value :: ld, n, nz
    real(8), intent(inout) :: th(*), qv(*), qc(*), qr(*)
    real(8), intent(in) :: p(*), exner(*), dt
    real(8) :: excess(n), t0(strip), qt(strip), pp(strip), c(strip), t, converted
    integer :: list(n * nz + 1), i, j, k, m, first, used
    m = 0
    do k = 0, nz - 1
      do i = 1, n
        j = k * ld + i
        t = th(j) * exner(j) - lv / cp * qc(j)
        th(j) = t / exner(j)
        qv(j) = qv(j) + qc(j)
        qc(j) = 0
        excess(i) = qv(j) - qsat(t, p(j))
      end do
      do i = 1, n
        list(m + 1) = k * ld + i
        m = m + merge(1, 0, excess(i) > 0)
      end do
    end do
    do first = 0, m - 1, strip
      used = min(strip, m - first)
      do i = 1, strip
        j = list(first + min(i, used))
        t0(i) = th(j) * exner(j)
        qt(i) = qv(j)
        pp(i) = p(j)
      end do
      call condense((used + 3) / 4 * 4, t0, qt, pp, c)
      do i = 1, used
        j = list(first + i)
        converted = dt * 1d-3 * max(c(i) - 5d-4, 0d0)
        th(j) = (t0(i) + lv / cp * c(i)) / exner(j)
        qv(j) = qt(i) - c(i)
        qc(j) = c(i) - converted
        qr(j) = qr(j) + converted
      end do
    end do
  end subroutine
end module
