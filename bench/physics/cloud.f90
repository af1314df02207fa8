! A level's cloudy points are gathered into strips, or taken in place under masks. A strip skips the species that it
! lacks, powers share their logarithms, and the elimination is written out for the entries that can be nonzero.
module cloud
  implicit none
  private
  integer, parameter :: wp = kind(1d0), strip = 64, lanes = 8
  real(wp), parameter :: pi = 4 * atan(1d0), r_dry = 287.04d0, r_vapour = 461.5d0, cp = 1004.64d0, eps = r_dry / r_vapour
  real(wp), parameter :: lv = 2.501d6, ls = 2.834d6, t_melt = 273.15d0, t_homogeneous = 235.15d0, least = 1d-12
  real(wp), parameter :: conductivity = 2.4d-2, viscosity = 1.72d-5, blown = 0.31d0 * 0.6d0**(1d0 / 3)
  ! The columns of a strip.
  integer, parameter :: jt = 1, jv = 2, jl = 3, ji = 4, jr = 5, js = 6, jp = 7, jm = 8, jew = 9, jei = 10
contains
  ! Leaves the amounts that fall out, in kg/m2, in fi, fr and fs. Only the points where `on` is 1 change.
  subroutine microphysics(m, t, qv, ql, qi, qr, qs, p, mass, ew, ei, on, fi, fr, fs, dt, converting, accretion, aggregation)
    integer, intent(in) :: m
    real(wp), intent(inout), dimension(m) :: t, qv, ql, qi, qr, qs
    real(wp), intent(in), dimension(m) :: p, mass, ew, ei, on
    real(wp), intent(out), dimension(m) :: fi, fr, fs
    real(wp), intent(in) :: dt, converting, accretion, aggregation
    real(wp), dimension(strip) :: rho, over_water, over_ice, slow_water, slow_ice, sticky, to_ice, to_snow, to_rain, &
                                  melted, l_r, l_s, i_s, r_s, v_i, v_r, v_s, thin
    real(wp) :: q, feedback, per_t, log_q, number, capacity, size, speed, swept, x, cold, has, share, to_liquid
    real(wp) :: v, l, c, r, s, l_i, i_l, dl, di, det, out_i, out_r, out_s
    integer :: i
    do i = 1, m
      per_t = 1 / t(i)
      rho(i) = p(i) * per_t / (r_dry * (1 + (1 / eps - 1) * qv(i)))
      thin(i) = sqrt(1.2d0 / rho(i))
      q = eps * ew(i) / (p(i) - (1 - eps) * ew(i))
      feedback = 1 / (1 + lv**2 / (cp * r_vapour) * q * per_t**2)
      over_water(i) = (qv(i) - q) * feedback
      slow_water(i) = rho(i) * q * feedback * (lv / conductivity * per_t * (lv / r_vapour * per_t - 1) &
                                               + r_vapour / 2.21d0 * t(i) * p(i) / ew(i))
      q = eps * ei(i) / (p(i) - (1 - eps) * ei(i))
      feedback = 1 / (1 + ls**2 / (cp * r_vapour) * q * per_t**2)
      over_ice(i) = (qv(i) - q) * feedback
      slow_ice(i) = rho(i) * q * feedback * (ls / conductivity * per_t * (ls / r_vapour * per_t - 1) &
                                             + r_vapour / 2.21d0 * t(i) * p(i) / ei(i))
      to_ice(i) = 0; to_snow(i) = 0; to_rain(i) = 0; melted(i) = 0
      l_r(i) = 0; l_s(i) = 0; i_s(i) = 0; r_s(i) = 0; v_i(i) = 0; v_r(i) = 0; v_s(i) = 0
    end do

    if (maxval(ql) > least) then
      do i = 1, m
        l_r(i) = merge(converting, 0d0, ql(i) > least) * exp(1.47d0 * log(max(ql(i), least)))
      end do
    end if

    if (minval(t) < t_melt) then
      do i = 1, m
        x = 0.304d0 * (t_melt - max(t(i), t_homogeneous))
        log_q = max(log(rho(i) * max(qi(i), 1d-30) / 5) - x, log(1d-12))
        capacity = dt * 10 * pi * (6 / (pi * 700))**(1d0 / 3) * exp(x + log_q / 3)
        to_ice(i) = merge(over_ice(i), 0d0, t(i) < t_melt) * capacity / (slow_ice(i) + capacity)
      end do
    end if

    if (max(maxval(qi), maxval(qs)) > least) then
      do i = 1, m
        sticky(i) = exp(0.025d0 * min(t(i) - t_melt, 0d0))
        has = merge(1d0, 0d0, qi(i) > least)
        i_s(i) = has * aggregation * sticky(i) * (1 - exp(-min((qi(i) / 4d-5)**2, 50d0)))
        v_i(i) = has * 3.29d0 * exp(0.16d0 * log(rho(i) * max(qi(i), least)))
      end do
    end if

    if (maxval(qr) > least) then
      do i = 1, m
        has = merge(1d0, 0d0, qr(i) > least)
        x = rho(i) * max(qr(i), least) / (pi * 1000 * 8d6)
        size = sqrt(sqrt(x))
        speed = 842 * exp(0.2d0 * log(x)) * thin(i)
        capacity = dt * 2 * pi * 8d6 * size**2 * (0.78d0 + blown * gamma(2.9d0) * sqrt(speed * size * rho(i) / viscosity))
        v_r(i) = has * speed * (gamma(4.8d0) / 6)
        to_rain(i) = has * min(over_water(i), 0d0) * capacity / (slow_water(i) + capacity)
        r_s(i) = has * 2000 * pi * (exp(0.66d0 * max(t_melt - max(t(i), t_homogeneous), 0d0)) - 1) * size**3
        q = max(ql(i), least)
        l_r(i) = l_r(i) + merge(has, 0d0, ql(i) > least) * accretion * exp(1.15d0 * log(q * max(qr(i), least))) / q
      end do
    end if

    if (maxval(qs) > least) then
      do i = 1, m
        has = merge(1d0, 0d0, qs(i) > least)
        cold = merge(1d0, 0d0, t(i) < t_melt)
        x = rho(i) * max(qs(i), least) / (pi * 100 * 3d6)
        size = sqrt(sqrt(x))
        speed = 11.72d0 * exp(0.41d0 / 4 * log(x)) * thin(i)
        capacity = dt * 2 * pi * 3d6 * size**2 * (0.78d0 + blown * gamma(2.705d0) * sqrt(speed * size * rho(i) / viscosity))
        swept = has * pi / 4 * 3d6 * gamma(3.41d0) * speed * size**3
        v_s(i) = has * speed * (gamma(4.41d0) / 6)
        i_s(i) = i_s(i) + sticky(i) * swept
        x = has * capacity / (merge(slow_ice(i), rho(i) * cp / conductivity, t(i) < t_melt) + capacity)
        to_snow(i) = cold * over_ice(i) * x
        melted(i) = cp / (ls - lv) * max(t(i) - t_melt, 0d0) * x
        l_s(i) = cold * swept
        l_r(i) = l_r(i) + (1 - cold) * swept
      end do
    end if

    do i = 1, m
      ! No explicit sink takes more than its source has.
      x = max(over_water(i), 0d0) + max(to_ice(i), 0d0) + max(to_snow(i), 0d0)
      share = min(max(qv(i), 0d0) / max(x, 1d-200), 1d0)
      to_liquid = merge(share * over_water(i), max(over_water(i), -max(ql(i), 0d0)), over_water(i) > 0)
      x = merge(share * to_ice(i), max(to_ice(i), -max(qi(i), 0d0)), to_ice(i) > 0)
      q = merge(share * to_snow(i), max(to_snow(i), -max(qs(i), 0d0)), to_snow(i) > 0)
      number = max(to_rain(i), -max(qr(i), 0d0))
      has = min(melted(i), max(qs(i), 0d0))
      v = qv(i) - to_liquid - x - q - number
      l = ql(i) + to_liquid
      c = qi(i) + x
      r = qr(i) + number + has
      s = qs(i) + q - has

      x = dt * rho(i) / mass(i)
      out_i = x * v_i(i); out_r = x * v_r(i); out_s = x * v_s(i)
      l_i = merge(dt, 0d0, t(i) < t_homogeneous) * merge(1d0, 0d0, ql(i) > least)
      i_l = merge(dt, 0d0, t(i) >= t_melt) * merge(1d0, 0d0, qi(i) > least)
      dl = 1 + l_i + dt * (l_r(i) + l_s(i))
      di = 1 + i_l + out_i + dt * i_s(i)
      det = 1 / (dl * di - l_i * i_l)
      x = (di * l + i_l * c) * det
      c = (dl * c + l_i * l) * det
      l = x
      r = (r + dt * l_r(i) * l) / (1 + out_r + dt * r_s(i))
      s = (s + dt * (l_s(i) * l + i_s(i) * c + r_s(i) * r)) / (1 + out_s)

      t(i) = t(i) + on(i) * (lv / cp * (l - ql(i) + r * (1 + out_r) - qr(i)) &
                             + ls / cp * (c * (1 + out_i) - qi(i) + s * (1 + out_s) - qs(i)))
      qv(i) = qv(i) + on(i) * (v - qv(i))
      ql(i) = ql(i) + on(i) * (l - ql(i))
      qi(i) = qi(i) + on(i) * (c - qi(i))
      qr(i) = qr(i) + on(i) * (r - qr(i))
      qs(i) = qs(i) + on(i) * (s - qs(i))
      fi(i) = on(i) * out_i * c * mass(i)
      fr(i) = on(i) * out_r * r * mass(i)
      fs(i) = on(i) * out_s * s * mass(i)
    end do
  end subroutine

  ! Adds what falls in from above, and finds the points that have cloud or may form it.
  subroutine enter_level(n, t, qv, ql, qi, qr, qs, p, mass, fi, fr, fs, ew, ei, on)
    integer, intent(in) :: n
    real(wp), intent(in), dimension(n) :: t, qv, ql, p, mass
    real(wp), intent(inout), dimension(n) :: qi, qr, qs, fi, fr, fs
    real(wp), intent(out), dimension(n) :: ew, ei, on
    real(wp) :: per_mass, e, both
    integer :: i
    do i = 1, n
      per_mass = 1 / mass(i)
      qi(i) = qi(i) + fi(i) * per_mass
      qr(i) = qr(i) + fr(i) * per_mass
      qs(i) = qs(i) + fs(i) * per_mass
      fi(i) = 0; fr(i) = 0; fs(i) = 0
      both = (t(i) - t_melt) / ((t(i) - 30.11d0) * (t(i) + 0.71d0))
      ew(i) = 610.94d0 * exp(17.625d0 * both * (t(i) + 0.71d0))
      ei(i) = 611.21d0 * exp(22.587d0 * both * (t(i) - 30.11d0))
      e = merge(min(ew(i), ei(i)), ew(i), t(i) < t_melt)
      on(i) = merge(1d0, 0d0, max(max(ql(i), qi(i), qr(i), qs(i)) - least, qv(i) * (p(i) - (1 - eps) * e) - eps * e) > 0)
    end do
  end subroutine

  subroutine blocked(ld, n, nz, t, qv, ql, qi, qr, qs, p, mass, dt, rainfall, snowfall, droplets, accretion, aggregation) &
    bind(c, name='cloud_blocked')
    integer, value :: ld, n, nz
    real(wp), intent(inout), dimension(ld, nz) :: t, qv, ql, qi, qr, qs
    real(wp), intent(in) :: p(ld, nz), mass(ld, nz), dt, droplets, accretion, aggregation
    real(wp), intent(out) :: rainfall(n), snowfall(n)
    real(wp), dimension(n) :: fi, ew, ei, on
    real(wp) :: converting
    integer :: i, k, m
    converting = 1350 * droplets**(-1.79d0)
    fi = 0; rainfall = 0; snowfall = 0
    do k = nz, 1, -1
      call enter_level(n, t(1, k), qv(1, k), ql(1, k), qi(1, k), qr(1, k), qs(1, k), p(1, k), mass(1, k), fi, rainfall, &
                       snowfall, ew, ei, on)
      do i = 1, n, 2 * lanes
        m = min(2 * lanes, n - i + 1)
        if (maxval(on(i:i + m - 1)) > 0) &
          call microphysics(m, t(i, k), qv(i, k), ql(i, k), qi(i, k), qr(i, k), qs(i, k), p(i, k), mass(i, k), ew(i), ei(i), &
                            on(i), fi(i), rainfall(i), snowfall(i), dt, converting, accretion, aggregation)
      end do
    end do
    snowfall = snowfall + fi
  end subroutine

  subroutine listed(ld, n, nz, t, qv, ql, qi, qr, qs, p, mass, dt, rainfall, snowfall, droplets, accretion, aggregation) &
    bind(c, name='cloud_listed')
    integer, value :: ld, n, nz
    real(wp), intent(inout), dimension(ld, nz) :: t, qv, ql, qi, qr, qs
    real(wp), intent(in) :: p(ld, nz), mass(ld, nz), dt, droplets, accretion, aggregation
    real(wp), intent(out) :: rainfall(n), snowfall(n)
    real(wp), dimension(n) :: fi, ew, ei, on
    real(wp) :: a(strip, jei), ones(strip), fallen(strip, 3), converting
    integer :: list(n + lanes), i, j, k, m, first, used
    converting = 1350 * droplets**(-1.79d0)
    fi = 0; rainfall = 0; snowfall = 0; ones = 1
    do k = nz, 1, -1
      call enter_level(n, t(1, k), qv(1, k), ql(1, k), qi(1, k), qr(1, k), qs(1, k), p(1, k), mass(1, k), fi, rainfall, &
                       snowfall, ew, ei, on)
      if (maxval(on) == 0) cycle
      m = 0
      do i = 1, n
        list(m + 1) = i
        m = m + int(on(i))
      end do
      ! The last point is repeated to fill a vector.
      list(m + 1:m + lanes - 1) = list(m)
      m = (m + lanes - 1) / lanes * lanes
      do first = 0, m - 1, strip
        used = min(strip, m - first)
        do i = 1, used
          j = list(first + i)
          a(i, jt) = t(j, k); a(i, jv) = qv(j, k); a(i, jl) = ql(j, k); a(i, ji) = qi(j, k); a(i, jr) = qr(j, k)
          a(i, js) = qs(j, k); a(i, jp) = p(j, k); a(i, jm) = mass(j, k); a(i, jew) = ew(j); a(i, jei) = ei(j)
        end do
        call microphysics(used, a(1, jt), a(1, jv), a(1, jl), a(1, ji), a(1, jr), a(1, js), a(1, jp), a(1, jm), a(1, jew), &
                          a(1, jei), ones, fallen(1, 1), fallen(1, 2), fallen(1, 3), dt, converting, accretion, aggregation)
        do i = 1, used
          j = list(first + i)
          t(j, k) = a(i, jt); qv(j, k) = a(i, jv); ql(j, k) = a(i, jl); qi(j, k) = a(i, ji); qr(j, k) = a(i, jr)
          qs(j, k) = a(i, js); fi(j) = fallen(i, 1); rainfall(j) = fallen(i, 2); snowfall(j) = fallen(i, 3)
        end do
      end do
    end do
    snowfall = snowfall + fi
  end subroutine
end module
