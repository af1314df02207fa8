module soil_water
  implicit none
  private
  real(8), parameter :: porosity = 0.45d0, suction = 0.3d0, conductivity = 7d-6
contains
  elemental real(8) function relaxation(w, dz, b)
    real(8), intent(in) :: w, dz, b
    relaxation = b * (conductivity * suction / porosity) * exp((b + 2) * log(w / porosity)) / dz**2
  end function

  ! The second power is the square of the first over its base.
  elemental real(8) function darcy(upper, lower, over_distance, b, log_s)
    real(8), intent(in) :: upper, lower, over_distance, b, log_s
    real(8) :: s, power
    s = (upper + lower) * (0.5d0 / porosity)
    power = exp((b + 1) * log_s)
    darcy = conductivity * power * s * (power - b * (suction / porosity) * (lower - upper) * over_distance)
  end function

  ! Steps the first m columns of a packed block, those with the most sub-steps first, so that the busy ones are a prefix.
  subroutine advance(ld, m, nz, x, dz, b, rain, steps, dt, lost)
    integer, intent(in) :: ld, m, nz, steps(ld)
    real(8), intent(inout) :: x(ld, nz)
    real(8), intent(in) :: dz(ld, nz), b(ld), rain(ld), dt
    real(8), intent(out) :: lost(ld)
    real(8) :: over_dz(m, nz), over_distance(m, nz), tau(m), above(m), log_s(m), below
    integer :: i, k, step, busy, next
    over_dz = 1 / dz(:m, :)
    over_distance(:, :nz - 1) = 2 / (dz(:m, :nz - 1) + dz(:m, 2:))
    over_distance(:, nz) = 0
    lost(:m) = 0
    do step = 1, steps(1)
      busy = (count(steps(:m) >= step) + 3) / 4 * 4
      tau(:busy) = merge(dt, 0d0, steps(:busy) >= step) / steps(:busy)
      above(:busy) = rain(:busy)
      do k = 1, nz
        next = min(k + 1, nz)
        log_s(:busy) = log((x(:busy, k) + x(:busy, next)) * (0.5d0 / porosity))
        !GCC$ ivdep
        do i = 1, busy
          below = darcy(x(i, k), x(i, next), over_distance(i, k), b(i), log_s(i))
          x(i, k) = min(max(x(i, k) + tau(i) * (above(i) - below) * over_dz(i, k), 0.01d0), porosity)
          above(i) = below
        end do
      end do
      lost(:busy) = lost(:busy) + tau(:busy) * above(:busy)
    end do
  end subroutine

  subroutine listed(ld, n, nz, w, dz, b, rain, land, dt, drained) bind(c, name='soil_water_listed')
    integer, value :: ld, n, nz
    real(8), intent(inout) :: w(ld, nz)
    real(8), intent(in) :: dz(ld, nz), b(n), rain(n), dt
    integer, intent(in) :: land(n)
    real(8), intent(out) :: drained(n)
    real(8) :: x(n + 3, nz), d(n + 3, nz), powers(n + 3), rate(n + 3), lost(n + 3)
    integer :: list(n + 3), steps(n + 3), i, j, k, m, p, column, needed
    drained = 0
    m = 0
    do i = 1, n
      list(m + 1) = i
      m = m + merge(1, 0, land(i) /= 0)
    end do
    if (m == 0) return
    p = (m + 3) / 4 * 4
    list(m + 1:p) = list(m)
    x(:p, :) = w(list(:p), :); d(:p, :) = dz(list(:p), :); powers(:p) = b(list(:p))
    rate(:p) = 0
    do k = 1, nz
      rate(:p) = max(rate(:p), relaxation(x(:p, k), d(:p, k), powers(:p)))
    end do
    steps(:p) = 1 + int(4 * dt * rate(:p))
    do i = 2, p
      column = list(i); needed = steps(i)
      do j = i, 2, -1
        if (steps(j - 1) >= needed) exit
        list(j) = list(j - 1); steps(j) = steps(j - 1)
      end do
      list(j) = column; steps(j) = needed
    end do
    x(:p, :) = w(list(:p), :); d(:p, :) = dz(list(:p), :); powers(:p) = b(list(:p)); rate(:p) = rain(list(:p))
    call advance(n + 3, p, nz, x, d, powers, rate, steps, dt, lost)
    do j = 1, p
      w(list(j), :) = x(j, :)
      drained(list(j)) = lost(j)
    end do
  end subroutine

  subroutine columns(ld, n, nz, w, dz, b, rain, land, dt, drained) bind(c, name='soil_water_columns')
    integer, value :: ld, n, nz
    real(8), intent(inout) :: w(nz, n)
    real(8), intent(in) :: dz(nz, n), b(n), rain(n), dt
    integer, intent(in) :: land(n)
    real(8), intent(out) :: drained(n)
    real(8) :: x(nz + 1), flux(0:nz), over_distance(nz), scaled(nz), log_s(nz)
    integer :: i, step, steps
    drained = 0
    over_distance(nz) = 0
    do i = 1, n
      if (land(i) == 0) cycle
      steps = 1 + int(4 * dt * maxval(relaxation(w(:, i), dz(:, i), b(i))))
      over_distance(:nz - 1) = 2 / (dz(:nz - 1, i) + dz(2:, i))
      scaled = dt / steps / dz(:, i)
      x(:nz) = w(:, i)
      flux(0) = rain(i)
      do step = 1, steps
        x(nz + 1) = x(nz)
        log_s = log((x(:nz) + x(2:)) * (0.5d0 / porosity))
        flux(1:) = darcy(x(:nz), x(2:), over_distance, b(i), log_s)
        x(:nz) = min(max(x(:nz) + scaled * (flux(:nz - 1) - flux(1:)), 0.01d0), porosity)
        drained(i) = drained(i) + dt / steps * flux(nz)
      end do
      w(:, i) = x(:nz)
    end do
  end subroutine
end module
