! The four fields share one elimination.
module boundary_layer
  implicit none
  private
  real(8), parameter :: g = 9.80665d0, cp = 1004.64d0, lv = 2.501d6, karman = 0.4d0
contains
  ! Negative while the bulk Richardson number is under its critical value.
  elemental real(8) function stability(th, qv, u, v, z, tv0)
    real(8), intent(in) :: th, qv, u, v, z, tv0
    stability = g * z * (th * (1 + 0.608d0 * qv) - tv0) - 0.25d0 * tv0 * (u * u + v * v + 0.1d0)
  end function

  elemental subroutine surface(u, v, z, rho, tv0, h, shf, land, dt, ws, drag)
    real(8), intent(in) :: u, v, z, rho, tv0, h, shf, dt
    integer, intent(in) :: land
    real(8), intent(out) :: ws, drag
    real(8) :: wind, ustar
    wind = sqrt(u * u + v * v + 0.1d0)
    ustar = karman * wind / log(z * (5d3 - 4990d0 * min(abs(land), 1)))
    ws = exp(log(ustar**3 + 0.28d0 * g * max(shf, 0d0) * h / (tv0 * rho * cp)) * (1d0 / 3))
    drag = -dt * rho * ustar * ustar / wind
  end subroutine

  elemental real(8) function exchange(z, z_above, rho, rho_above, over_h, ws, dt)
    real(8), intent(in) :: z, z_above, rho, rho_above, over_h, ws, dt
    real(8) :: zh
    zh = 0.5d0 * (z + z_above)
    exchange = dt * (0.1d0 + karman * ws * zh * max(1 - zh * over_h, 0d0)**2) * 0.5d0 * (rho + rho_above) / (z_above - z)
  end function

  subroutine blocked(ld, n, nz, th, qv, u, v, z, rho, mass, shf, lhf, land, dt, kpbl) bind(c, name='boundary_layer_blocked')
    integer, value :: ld, n, nz
    real(8), intent(inout), dimension(ld, nz) :: th, qv, u, v
    real(8), intent(in) :: z(ld, nz), rho(ld, nz), mass(ld, nz), shf(n), lhf(n), dt
    integer, intent(in) :: land(n)
    integer, intent(out) :: kpbl(n)
    real(8) :: c(n, nz), tv0(n), h(n), ws(n), drag(n), below(n), searching(n), top(n), ex, m
    integer :: i, k
    tv0 = th(:n, 1) * (1 + 0.608d0 * qv(:n, 1))
    searching = 1
    top = 2
    do k = 2, nz - 1
      do i = 1, n
        searching(i) = searching(i) * merge(1d0, 0d0, stability(th(i, k), qv(i, k), u(i, k), v(i, k), z(i, k), tv0(i)) < 0)
        top(i) = top(i) + searching(i)
      end do
      if (sum(searching) == 0) exit
    end do
    do i = 1, n
      kpbl(i) = int(top(i))
      h(i) = z(i, kpbl(i))
    end do
    call surface(u(:n, 1), v(:n, 1), z(:n, 1), rho(:n, 1), tv0, h, shf, land, dt, ws, drag)
    do i = 1, n
      h(i) = 1 / h(i)
      below(i) = exchange(z(i, 1), z(i, 2), rho(i, 1), rho(i, 2), h(i), ws(i), dt)
      m = 1 / (mass(i, 1) + below(i))
      c(i, 1) = below(i) * m
      th(i, 1) = (mass(i, 1) * th(i, 1) + dt * shf(i) / cp) * m
      qv(i, 1) = (mass(i, 1) * qv(i, 1) + dt * lhf(i) / lv) * m
      u(i, 1) = (mass(i, 1) + drag(i)) * u(i, 1) * m
      v(i, 1) = (mass(i, 1) + drag(i)) * v(i, 1) * m
    end do
    do k = 2, nz
      !GCC$ ivdep
      do i = 1, n
        ex = 0
        if (k < nz) ex = exchange(z(i, k), z(i, k + 1), rho(i, k), rho(i, k + 1), h(i), ws(i), dt)
        m = 1 / (mass(i, k) + ex + below(i) * (1 - c(i, k - 1)))
        c(i, k) = ex * m
        th(i, k) = (mass(i, k) * th(i, k) + below(i) * th(i, k - 1)) * m
        qv(i, k) = (mass(i, k) * qv(i, k) + below(i) * qv(i, k - 1)) * m
        u(i, k) = (mass(i, k) * u(i, k) + below(i) * u(i, k - 1)) * m
        v(i, k) = (mass(i, k) * v(i, k) + below(i) * v(i, k - 1)) * m
        below(i) = ex
      end do
    end do
    do k = nz - 1, 1, -1
      !GCC$ ivdep
      do i = 1, n
        th(i, k) = th(i, k) + c(i, k) * th(i, k + 1)
        qv(i, k) = qv(i, k) + c(i, k) * qv(i, k + 1)
        u(i, k) = u(i, k) + c(i, k) * u(i, k + 1)
        v(i, k) = v(i, k) + c(i, k) * v(i, k + 1)
      end do
    end do
  end subroutine

  subroutine columns(ld, n, nz, th, qv, u, v, z, rho, mass, shf, lhf, land, dt, kpbl) bind(c, name='boundary_layer_columns')
    integer, value :: ld, n, nz
    real(8), intent(inout), dimension(nz, n) :: th, qv, u, v
    real(8), intent(in) :: z(nz, n), rho(nz, n), mass(nz, n), shf(n), lhf(n), dt
    integer, intent(in) :: land(n)
    integer, intent(out) :: kpbl(n)
    real(8) :: ex(nz), c(nz), d(4, nz), x(4), tv0, h, ws, drag, m, coupled
    integer :: i, k
    do i = 1, n
      tv0 = th(1, i) * (1 + 0.608d0 * qv(1, i))
      do k = 2, nz - 1
        if (stability(th(k, i), qv(k, i), u(k, i), v(k, i), z(k, i), tv0) >= 0) exit
      end do
      kpbl(i) = k
      h = z(k, i)
      call surface(u(1, i), v(1, i), z(1, i), rho(1, i), tv0, h, shf(i), land(i), dt, ws, drag)
      ex(:nz - 1) = exchange(z(:nz - 1, i), z(2:, i), rho(:nz - 1, i), rho(2:, i), 1 / h, ws, dt)
      ex(nz) = 0
      x = [dt * shf(i) / cp, dt * lhf(i) / lv, drag * u(1, i), drag * v(1, i)]
      coupled = 0
      do k = 1, nz
        m = 1 / (mass(k, i) + ex(k) + coupled)
        c(k) = ex(k) * m
        coupled = ex(k) - ex(k)**2 * m
        d(:, k) = (mass(k, i) * [th(k, i), qv(k, i), u(k, i), v(k, i)] + x) * m
        x = ex(k) * d(:, k)
      end do
      do k = nz, 1, -1
        x = d(:, k) + c(k) * x
        th(k, i) = x(1)
        qv(k, i) = x(2)
        u(k, i) = x(3)
        v(k, i) = x(4)
      end do
    end do
  end subroutine
end module
