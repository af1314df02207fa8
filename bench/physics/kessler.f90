module kessler
  implicit none
  private
  real(8), parameter :: latent = 2.5d6, cp = 1003d0, f5 = 237.3d0 * 17.27d0 * latent / cp
  ! Keeps 0 away from the vector logarithm, which would take its slow path.
  real(8), parameter :: trace = 1d-200
contains
  elemental real(8) function fall_speed(qr, rho, ground_rho)
    real(8), intent(in) :: qr, rho, ground_rho
    fall_speed = merge(36.34d0, 0d0, qr > 0) * exp(0.1364d0 * log(max(qr * 0.001d0 * rho, trace))) * sqrt(ground_rho / rho)
  end function

  elemental real(8) function saturation_scale(log_exner)
    real(8), intent(in) :: log_exner
    saturation_scale = 3.8d-3 * exp(-log_exner / 0.2875d0)
  end function

  ! One sub-step's conversions along a run of points. The powers are skipped when the run has no rain.
  subroutine convert(m, th, qv, qc, qr, fallen, rho, exner, pc, tau)
    integer, intent(in) :: m
    real(8), intent(inout), dimension(m) :: th, qv, qc, qr
    real(8), intent(in), dimension(m) :: fallen, rho, exner, pc, tau
    real(8) :: factor(m), saturated(m), accreted, t, qs, excess, evaporated, condensed
    integer :: i
    factor = 1
    if (maxval(qr) > 0) factor = 1 / (1 + 2.2d0 * tau * exp(0.875d0 * log(max(qr, trace))))
    do i = 1, m
      accreted = qc(i) - (qc(i) - tau(i) * max(0.001d0 * (qc(i) - 0.001d0), 0d0)) * factor(i)
      qc(i) = max(qc(i) - accreted, 0d0)
      qr(i) = max(qr(i) + accreted + fallen(i), 0d0)
    end do
    if (maxval(qr) > 0) then
      factor = log(max(0.001d0 * rho * qr, trace))
      factor = (1.6d0 + 124.9d0 * exp(0.2046d0 * factor)) * exp(0.525d0 * factor)
    end if
    saturated = exp(17.27d0 * (exner * th - 273) / (exner * th - 36))
    do i = 1, m
      t = exner(i) * th(i)
      qs = pc(i) * saturated(i)
      excess = (qv(i) - qs) * (t - 36)**2 / ((t - 36)**2 + qs * f5)
      evaporated = tau(i) * factor(i) * max(qs - qv(i), 0d0) / (0.001d0 * rho(i) * (2.55d6 / 3.8d0 * pc(i) + 5.4d5 * qs))
      evaporated = min(evaporated, max(-excess - qc(i), 0d0), qr(i))
      condensed = max(excess, -qc(i))
      th(i) = th(i) + latent / (cp * exner(i)) * (condensed - evaporated)
      qv(i) = max(qv(i) - condensed + evaporated, 0d0)
      qc(i) = qc(i) + condensed
      qr(i) = qr(i) - evaporated
    end do
  end subroutine

  subroutine find_speeds(ld, n, nz, qr, rho, speed)
    integer, intent(in) :: ld, n, nz
    real(8), intent(in) :: qr(ld, nz), rho(ld, nz)
    real(8), intent(out) :: speed(n, nz)
    integer :: k
    do k = 1, nz
      if (maxval(qr(:n, k)) > 0) then
        speed(:, k) = fall_speed(qr(:n, k), rho(:n, k), rho(:n, 1))
      else
        speed(:, k) = 0
      end if
    end do
  end subroutine

  ! Every column's first sub-step, which also finds how many it needs.
  subroutine first_step(ld, n, nz, th, qv, qc, qr, rho, exner, z, dt, pc, tau, rain, steps)
    integer, intent(in) :: ld, n, nz
    real(8), intent(inout), dimension(ld, nz) :: th, qv, qc, qr
    real(8), intent(in) :: rho(ld, nz), exner(ld, nz), z(ld, nz), dt
    real(8), intent(out) :: pc(n, nz), tau(n), rain(n)
    integer, intent(out) :: steps(n)
    real(8) :: speed(n, nz), rate(n)
    integer :: k
    pc = log(exner(:n, :))
    pc = saturation_scale(pc)
    call find_speeds(ld, n, nz, qr, rho, speed)
    rate = 0
    do k = 1, nz - 1
      rate = max(rate, speed(:, k) / (0.8d0 * (z(:n, k + 1) - z(:n, k))))
    end do
    steps = max(ceiling(dt * rate), 1)
    tau = dt / steps
    rain = 0
    call sub_step(ld, n, nz, th, qv, qc, qr, rho, exner, z, n, pc, speed, tau, rain)
  end subroutine

  subroutine sub_step(ld, n, nz, th, qv, qc, qr, rho, exner, z, ldp, pc, speed, tau, rain)
    integer, intent(in) :: ld, n, nz, ldp
    real(8), intent(inout) :: th(ld, nz), qv(ld, nz), qc(ld, nz), qr(ld, nz), rain(n)
    real(8), intent(in) :: rho(ld, nz), exner(ld, nz), z(ld, nz), pc(ldp, nz), speed(n, nz), tau(n)
    real(8) :: fallen(n)
    integer :: k
    rain = rain + rho(:n, 1) * qr(:n, 1) * speed(:, 1) / 1000
    do k = 1, nz
      if (k < nz) then
        fallen = tau * (rho(:n, k + 1) * qr(:n, k + 1) * speed(:, k + 1) - rho(:n, k) * qr(:n, k) * speed(:, k)) &
                 / (rho(:n, k) * (z(:n, k + 1) - z(:n, k)))
      else
        fallen = -2 * tau * qr(:n, k) * speed(:, k) / (z(:n, k) - z(:n, k - 1))
      end if
      call convert(n, th(1, k), qv(1, k), qc(1, k), qr(1, k), fallen, rho(1, k), exner(1, k), pc(1, k), tau)
    end do
  end subroutine

  ! The columns that need more sub-steps are gathered, those with the most first, so that the busy ones stay a prefix.
  subroutine listed(ld, n, nz, th, qv, qc, qr, rho, exner, z, dt, rain, steps) bind(c, name='kessler_listed')
    integer, value :: ld, n, nz
    real(8), intent(inout), dimension(ld, nz) :: th, qv, qc, qr
    real(8), intent(in) :: rho(ld, nz), exner(ld, nz), z(ld, nz), dt
    real(8), intent(out) :: rain(n)
    integer, intent(out) :: steps(n)
    real(8) :: pc(n, nz), tau(n), w(n + 3, nz, 8), speed((n + 3) * nz), taus(n + 3), total(n + 3)
    integer :: list(n + 3), i, m, step, padded
    call first_step(ld, n, nz, th, qv, qc, qr, rho, exner, z, dt, pc, tau, rain, steps)
    m = 0
    do step = maxval(steps), 2, -1
      do i = 1, n
        list(m + 1) = i
        m = m + merge(1, 0, steps(i) == step)
      end do
    end do
    if (m == 0) return
    list(m + 1:m + 3) = list(m)
    associate (at => list(:(m + 3) / 4 * 4), p => (m + 3) / 4 * 4)
      w(:p, :, 1) = th(at, :); w(:p, :, 2) = qv(at, :); w(:p, :, 3) = qc(at, :); w(:p, :, 4) = qr(at, :)
      w(:p, :, 5) = rho(at, :); w(:p, :, 6) = exner(at, :); w(:p, :, 7) = z(at, :); w(:p, :, 8) = pc(at, :)
      taus(:p) = tau(at); total(:p) = rain(at)
    end associate
    do step = 2, steps(list(1))
      padded = (m + 3) / 4 * 4
      call find_speeds(n + 3, padded, nz, w(1, 1, 4), w(1, 1, 5), speed)
      call sub_step(n + 3, padded, nz, w(1, 1, 1), w(1, 1, 2), w(1, 1, 3), w(1, 1, 4), w(1, 1, 5), w(1, 1, 6), w(1, 1, 7), &
                    n + 3, w(1, 1, 8), speed, taus, total)
      do m = m, 1, -1
        i = list(m)
        if (steps(i) > step) exit
        th(i, :) = w(m, :, 1); qv(i, :) = w(m, :, 2); qc(i, :) = w(m, :, 3); qr(i, :) = w(m, :, 4)
        rain(i) = total(m) / step
      end do
    end do
  end subroutine

  subroutine advance_column(nz, th, qv, qc, qr, rho, exner, z, dt, rain, steps)
    integer, intent(in) :: nz
    real(8), intent(inout), dimension(nz) :: th, qv, qc, qr
    real(8), intent(in) :: rho(nz), exner(nz), z(nz), dt
    real(8), intent(out) :: rain
    integer, intent(out) :: steps
    real(8) :: pc(nz), speed(nz), flux(nz), fallen(nz), tau(nz)
    integer :: step
    pc = log(exner)
    pc = saturation_scale(pc)
    speed = 0
    if (maxval(qr) > 0) speed = fall_speed(qr, rho, rho(1))
    steps = max(ceiling(dt * maxval(speed(:nz - 1) / (0.8d0 * (z(2:) - z(:nz - 1))))), 1)
    tau = dt / steps
    rain = 0
    do step = 1, steps
      if (step > 1) speed = fall_speed(qr, rho, rho(1))
      flux = rho * qr * speed
      rain = rain + flux(1) / (1000 * steps)
      fallen(:nz - 1) = tau(1) * (flux(2:) - flux(:nz - 1)) / (rho(:nz - 1) * (z(2:) - z(:nz - 1)))
      fallen(nz) = -2 * tau(1) * qr(nz) * speed(nz) / (z(nz) - z(nz - 1))
      call convert(nz, th, qv, qc, qr, fallen, rho, exner, pc, tau)
    end do
  end subroutine

  subroutine columns(ld, n, nz, th, qv, qc, qr, rho, exner, z, dt, rain, steps) bind(c, name='kessler_columns')
    integer, value :: ld, n, nz
    real(8), intent(inout), dimension(nz, n) :: th, qv, qc, qr
    real(8), intent(in) :: rho(nz, n), exner(nz, n), z(nz, n), dt
    real(8), intent(out) :: rain(n)
    integer, intent(out) :: steps(n)
    integer :: i
    do i = 1, n
      call advance_column(nz, th(:, i), qv(:, i), qc(:, i), qr(:, i), rho(:, i), exner(:, i), z(:, i), dt, rain(i), steps(i))
    end do
  end subroutine
end module
