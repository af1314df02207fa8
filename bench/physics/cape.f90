! Nearly every parcel is saturated at nearly every level, so a list of them would not pay.
module cape
  implicit none
  private
  real(8), parameter :: g = 9.81d0, rd = 287d0, cp = 1004.5d0, eps = 0.622d0, kappa = rd / cp
  ! Stands for NaN, which -Ofast assumes away, until the results are stored as their bits.
  real(8), parameter :: missing = -1d30
  integer, parameter :: nan_bits = int(z'7fc00000')
contains
  ! Takes 1 / (t - 29.65).
  elemental real(8) function vapour_pressure(s)
    real(8), intent(in) :: s
    vapour_pressure = 6.112d0 * exp(17.67d0 - 17.67d0 * 243.5d0 * s)
  end function

  elemental real(8) function wet_buoyancy(tp, es, p, t, q)
    real(8), intent(in) :: tp, es, p, t, q
    wet_buoyancy = g * (tp * p * eps * (1 + q) / ((p - (1 - eps) * es) * t * (eps + q)) - 1)
  end function

  elemental real(8) function virtual(t, q)
    real(8), intent(in) :: t, q
    virtual = t * (eps + q) / (eps * (1 + q))
  end function

  elemental real(8) function log_theta_e(log_t, over_tlcl, q, lp)
    real(8), intent(in) :: log_t, over_tlcl, q, lp
    log_theta_e = log_t + kappa * (1 - 0.279d0 * q) * lp + (3376 * over_tlcl - 2.54d0) * q * (1 + 0.81d0 * q)
  end function

  elemental subroutine convert(p1, pb, theta, qv, ph, ph_above, p, lp, t, q, z)
    real(4), intent(in) :: p1, pb, theta, qv, ph, ph_above
    real(8), intent(out) :: p, lp, t, q, z
    p = real(p1 + pb, 8) / 100
    lp = -log(p / 1000)
    t = real(theta + 300, 8) * exp(-kappa * lp)
    q = max(real(qv, 8), 1d-15)
    z = (real(ph, 8) + real(ph_above, 8)) * (0.5d0 / g)
  end subroutine

  elemental subroutine start(p, lp, t, q, z, tlcl, goal, lapse, zlcl)
    real(8), intent(in) :: p, lp, t, q, z
    real(8), intent(out) :: tlcl, goal, lapse, zlcl
    tlcl = 2840 / (3.5d0 * log(t) - log(max(1d-20, q * p / (eps + q))) - 4.805d0) + 55
    goal = log_theta_e(log(t), 1 / tlcl, q, lp)
    lapse = g / (cp * (1 + 0.887d0 * q))
    zlcl = z + max(t - tlcl, 0d0) / lapse
  end subroutine

  ! Takes 1 / t, 1 / (t - 29.65), the vapour pressure and log(t), which the blocks find in loops of their own.
  elemental real(8) function newton_step(r, s, es, log_t, p, lp, goal)
    real(8), intent(in) :: r, s, es, log_t, p, lp, goal
    real(8) :: q, dq
    q = eps * es / (p - es)
    dq = q * (1 + q / eps) * 17.67d0 * 243.5d0 * s * s
    newton_step = (log_theta_e(log_t, r, q, lp) - goal) / (r + (3376 * r - 2.54d0) * (1 + 1.62d0 * q) * dq - 3376 * r * r * q)
  end function

  ! Adds the layer from zb up to zk, with the buoyancy b at its top. The flags are 0 or 1.
  elemental subroutine integrate(b, zk, was_wet, wet, b0, zb, energy, lowest, base, gain, cin)
    real(8), value :: b, zk, was_wet, wet
    real(8), intent(inout) :: b0, zb, energy, lowest, base, gain, cin
    real(8) :: at_zero
    at_zero = energy + merge(0.5d0, 0d0, b * b0 < 0) * b0 * (zk - zb) * b0 / max(abs(b0 - b), 1d-300) * sign(1d0, b0)
    energy = energy + 0.5d0 * (b + b0) * (zk - zb)
    base = merge(at_zero, base, b0 <= 0 .and. b > 0)
    base = merge(energy, base, was_wet == 0)
    lowest = min(lowest, at_zero, energy)
    gain = merge(at_zero - base, gain, was_wet * b * b0 < 0)
    gain = merge(energy - base, gain, min(wet - 1, b) >= 0)
    cin = merge(-lowest, cin, min(wet - 1, b) >= 0)
    b0 = b
    zb = zk
  end subroutine

  elemental integer function stored(x)
    real(8), intent(in) :: x
    stored = merge(nan_bits, transfer(real(x, 4), 0), x == missing)
  end function

  subroutine blocked(ld, n, nz, p1, pb, theta, qv, ph, phb, cape_bits, cin_bits) bind(c, name='cape_blocked')
    integer, value :: ld, n, nz
    real(4), intent(in) :: p1(ld, nz), pb(ld, nz), theta(ld, nz), qv(ld, nz), ph(ld, nz + 1), phb(ld, nz + 1)
    integer, intent(out) :: cape_bits(n), cin_bits(n)
    real(8), dimension(n) :: p, lp, t, q, z, t0, q0, z0, t1, q1, z1, tlcl, goal, lapse, zlcl, tp, b, zk
    real(8), dimension(n) :: wet, was_wet, going, b0, zb, energy, lowest, base, gain, cin, r, s, es, log_t
    real(8) :: step, w
    integer :: i, k, first, last
    call convert(p1(:n, 1), pb(:n, 1), theta(:n, 1), qv(:n, 1), ph(:n, 1) + phb(:n, 1), ph(:n, 2) + phb(:n, 2), p, lp, t0, q0, z0)
    call start(p, lp, t0, q0, z0, tlcl, goal, lapse, zlcl)
    t1 = t0; q1 = q0; z1 = z0; tp = t0; zb = z0
    b0 = 0; energy = 0; lowest = 0; base = 0; gain = missing; cin = missing
    wet = merge(1d0, 0d0, zlcl <= z0)
    do k = 2, nz
      call convert(p1(:n, k), pb(:n, k), theta(:n, k), qv(:n, k), ph(:n, k) + phb(:n, k), ph(:n, k + 1) + phb(:n, k + 1), &
                   p, lp, t, q, z)
      was_wet = wet
      going = wet
      zk = z
      do first = 1, n, 32
        last = min(first + 31, n)
        do while (sum(going(first:last)) > 0)
          do i = first, last
            w = 1 / (tp(i) * (tp(i) - 29.65d0))
            r(i) = w * (tp(i) - 29.65d0)
            s(i) = w * tp(i)
          end do
          do i = first, last
            es(i) = vapour_pressure(s(i))
            log_t(i) = log(tp(i))
          end do
          do i = first, last
            step = going(i) * newton_step(r(i), s(i), es(i), log_t(i), p(i), lp(i), goal(i))
            tp(i) = tp(i) - step
            going(i) = merge(1d0, 0d0, abs(step) > 1d-3)
          end do
        end do
      end do
      if (sum(wet) > 0) then
        es = vapour_pressure(1 / (tp - 29.65d0))
        b = wet_buoyancy(tp, es, p, t, q)
      end if
      if (sum(wet) < n) then
        do i = 1, n
          if (wet(i) > 0) cycle
          w = 1
          tp(i) = t0(i) - lapse(i) * (z(i) - z0(i))
          if (z(i) >= zlcl(i)) then
            w = (zlcl(i) - z1(i)) / (z(i) - z1(i))
            tp(i) = tlcl(i); zk(i) = zlcl(i); wet(i) = 1
          end if
          b(i) = g * (virtual(tp(i), q0(i)) / virtual(t1(i) + w * (t(i) - t1(i)), q1(i) + w * (q(i) - q1(i))) - 1)
        end do
        t1 = t; q1 = q; z1 = z
      end if
      call integrate(b, zk, was_wet, wet, b0, zb, energy, lowest, base, gain, cin)
    end do
    cape_bits = stored(gain)
    cin_bits = stored(cin)
  end subroutine

  subroutine columns(ld, n, nz, p1, pb, theta, qv, ph, phb, cape_bits, cin_bits) bind(c, name='cape_columns')
    integer, value :: ld, n, nz
    real(4), intent(in) :: p1(nz, n), pb(nz, n), theta(nz, n), qv(nz, n), ph(nz + 1, n), phb(nz + 1, n)
    integer, intent(out) :: cape_bits(n), cin_bits(n)
    real(8) :: p(nz), lp(nz), t(nz), q(nz), z(nz), tlcl, goal, lapse, zlcl, tp, b, zk, step, w
    real(8) :: wet, was_wet, b0, zb, energy, lowest, base, gain, cin
    integer :: i, k
    do i = 1, n
      call convert(p1(:, i), pb(:, i), theta(:, i), qv(:, i), ph(:nz, i) + phb(:nz, i), ph(2:, i) + phb(2:, i), p, lp, t, q, z)
      call start(p(1), lp(1), t(1), q(1), z(1), tlcl, goal, lapse, zlcl)
      tp = t(1); zb = z(1)
      b0 = 0; energy = 0; lowest = 0; base = 0; gain = missing; cin = missing
      wet = merge(1d0, 0d0, zlcl <= z(1))
      do k = 2, nz
        was_wet = wet
        zk = z(k)
        if (wet > 0) then
          do
            step = newton_step(1 / tp, 1 / (tp - 29.65d0), vapour_pressure(1 / (tp - 29.65d0)), log(tp), p(k), lp(k), goal)
            tp = tp - step
            if (abs(step) <= 1d-3) exit
          end do
          b = wet_buoyancy(tp, vapour_pressure(1 / (tp - 29.65d0)), p(k), t(k), q(k))
        else
          w = 1
          tp = t(1) - lapse * (z(k) - z(1))
          if (z(k) >= zlcl) then
            w = (zlcl - z(k - 1)) / (z(k) - z(k - 1))
            tp = tlcl; zk = zlcl; wet = 1
          end if
          b = g * (virtual(tp, q(1)) / virtual(t(k - 1) + w * (t(k) - t(k - 1)), q(k - 1) + w * (q(k) - q(k - 1))) - 1)
        end if
        call integrate(b, zk, was_wet, wet, b0, zb, energy, lowest, base, gain, cin)
      end do
      cape_bits(i) = stored(gain)
      cin_bits(i) = stored(cin)
    end do
  end subroutine
end module
