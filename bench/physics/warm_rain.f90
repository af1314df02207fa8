! Each process works on a run of points under a mask, and powers of one base share a logarithm.
module warm_rain
  implicit none
  private
  real, parameter :: pi = 3.14159265, lv = 2.501e6, cp = 1004.64, rv = 461.5, embryo = 4. / 3 * pi * 1000 * 25e-6**3
  real, parameter :: least_cloud = 1e-6, least_rain = 1e-8
  integer, parameter :: strip = 64
contains
  subroutine collect(m, qc, qr, nr, nc, rho, dt)
    integer, intent(in) :: m
    real, intent(inout) :: qc(m), qr(m), nr(m)
    real, intent(in) :: nc(m), rho(m), dt
    real :: log_qc, converted, accreted, step
    integer :: i
    do i = 1, m
      log_qc = log(max(qc(i), least_cloud))
      converted = 1350 * exp(2.47 * log_qc - 1.79 * log(nc(i) * rho(i) * 1e-6))
      accreted = merge(67., 0., qr(i) > least_rain) * exp(1.15 * (log_qc + log(max(qr(i), least_rain))))
      step = merge(1., 0., qc(i) > least_cloud) * min(dt, qc(i) / (converted + accreted))
      qc(i) = qc(i) - step * (converted + accreted)
      qr(i) = qr(i) + step * (converted + accreted)
      nr(i) = nr(i) + step * converted / embryo
    end do
  end subroutine

  subroutine evaporate(m, t, qv, qr, nr, p, rho, dt)
    integer, intent(in) :: m
    real, intent(inout) :: t(m), qv(m), qr(m), nr(m)
    real, intent(in) :: p(m), rho(m), dt
    real :: active, rain, drops, es, qs, log_slope, diffusivity, viscosity, ventilation, lost
    integer :: i
    do i = 1, m
      active = merge(1., 0., qr(i) > least_rain)
      rain = max(qr(i), least_rain)
      drops = nr(i) / (1 + active * dt * 5.78 * rain * rho(i))
      es = 611.2 * exp(17.67 * (t(i) - 273.15) / (t(i) - 29.65))
      qs = 0.622 * es / (p(i) - es)
      log_slope = log(min(max(pi * 1000 * drops / rain, 357.**3), 5e4**3)) / 3
      diffusivity = 8.794e-5 * exp(1.81 * log(t(i))) / p(i)
      viscosity = 1.496e-6 * t(i) * sqrt(t(i)) / (t(i) + 120)
      ventilation = 0.78 * exp(-log_slope) + 0.308 * gamma(2.9) * sqrt(842 * rho(i) / viscosity) &
                    * exp(log(viscosity / (rho(i) * diffusivity)) / 3 - 1.9 * log_slope)
      lost = min(dt * 2 * pi * drops * rho(i) * diffusivity * ventilation, 1.) * max(qs - qv(i), 0.)
      lost = active * min(rain, lost / (1 + lv * lv / (cp * rv) * qs / t(i)**2))
      t(i) = t(i) - lv / cp * lost
      qv(i) = qv(i) + lost
      qr(i) = qr(i) - lost
      nr(i) = drops * (1 - lost / rain)
    end do
  end subroutine

  subroutine blocked(ld, n, nz, t, qv, qc, qr, nr, nc, p, rho, dt) bind(c, name='warm_rain_blocked')
    integer, value :: ld, n, nz
    real, intent(inout), dimension(ld, nz) :: t, qv, qc, qr, nr
    real, intent(in) :: nc(ld, nz), p(ld, nz), rho(ld, nz), dt
    integer :: i, k, m
    do k = 1, nz
      do i = 1, n, 16
        m = min(16, n - i + 1)
        if (maxval(qc(i:i + m - 1, k)) > least_cloud) call collect(m, qc(i, k), qr(i, k), nr(i, k), nc(i, k), rho(i, k), dt)
        if (maxval(qr(i:i + m - 1, k)) > least_rain) &
          call evaporate(m, t(i, k), qv(i, k), qr(i, k), nr(i, k), p(i, k), rho(i, k), dt)
      end do
    end do
  end subroutine

  ! Lists the points where q is above `least`, and repeats the last to fill a vector.
  subroutine find(ld, n, nz, q, least, list, m)
    integer, intent(in) :: ld, n, nz
    real, intent(in) :: q(ld, nz), least
    integer, intent(out) :: list(*), m
    integer :: i, k, first
    m = 0
    do k = 1, nz
      do first = 1, n, 32
        if (maxval(q(first:min(first + 31, n), k)) <= least) cycle
        do i = first, min(first + 31, n)
          list(m + 1) = (k - 1) * ld + i
          m = m + merge(1, 0, q(i, k) > least)
        end do
      end do
    end do
    if (m > 0) list(m + 1:m + 7) = list(m)
    m = (m + 7) / 8 * 8
  end subroutine

  subroutine listed(ld, n, nz, t, qv, qc, qr, nr, nc, p, rho, dt) bind(c, name='warm_rain_listed')
    integer, value :: ld, n, nz
    real, intent(inout) :: t(*), qv(*), qc(*), qr(*), nr(*)
    real, intent(in) :: nc(*), p(*), rho(*), dt
    real, dimension(strip) :: a, b, c, d, e, f
    integer :: list(n * nz + 7), i, j, m, first, used
    call find(ld, n, nz, qc, least_cloud, list, m)
    do first = 0, m - 1, strip
      used = min(strip, m - first)
      do i = 1, used
        j = list(first + i)
        a(i) = qc(j); b(i) = qr(j); c(i) = nr(j); d(i) = nc(j); e(i) = rho(j)
      end do
      call collect(used, a, b, c, d, e, dt)
      do i = 1, used
        j = list(first + i)
        qc(j) = a(i); qr(j) = b(i); nr(j) = c(i)
      end do
    end do
    call find(ld, n, nz, qr, least_rain, list, m)
    do first = 0, m - 1, strip
      used = min(strip, m - first)
      do i = 1, used
        j = list(first + i)
        a(i) = t(j); b(i) = qv(j); c(i) = qr(j); d(i) = nr(j); e(i) = p(j); f(i) = rho(j)
      end do
      call evaporate(used, a, b, c, d, e, f, dt)
      do i = 1, used
        j = list(first + i)
        t(j) = a(i); qv(j) = b(i); qr(j) = c(i); nr(j) = d(i)
      end do
    end do
  end subroutine
end module
