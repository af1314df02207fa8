! Every matrix is a scaled rotation, so it is kept as the two parts of a complex number.
module ekman
  implicit none
  private
  real(8), parameter :: a1 = 0.92d0, a2 = 0.74d0, b2 = 10.1d0, c1 = 0.08d0
contains
  elemental real(8) function exchange(du, dv, th, th_above, q2, z, z_above, dt)
    real(8), value :: du, dv, th, th_above, q2, z, z_above, dt
    real(8) :: r, length, ratio, gm, gh, m11, m12, m21, m22
    r = 1 / (z_above - z)
    length = 30 * (z + z_above) / (150 + 0.2d0 * (z + z_above))
    ratio = length**2 / q2
    gh = min(max(-ratio * 2 * 9.81d0 * (th_above - th) * r / (th_above + th), -0.28d0), 0.0233d0)
    gm = min(ratio * (du**2 + dv**2) * r**2, 0.825d0 - 25 * gh)
    m11 = 6 * a1 * a2 * gm
    m12 = 1 - (3 * a2 * b2 + 12 * a1 * a2) * gh
    m21 = 1 + 6 * a1 * a1 * gm - 9 * a1 * a2 * gh
    m22 = -(12 * a1 * a1 + 9 * a1 * a2) * gh
    exchange = dt * length * sqrt(q2) * r * (a2 * m22 - a1 * (1 - 3 * c1) * m12) / (m11 * m22 - m12 * m21)
  end function

  ! Takes c and d from the level below, and leaves this level's.
  elemental subroutine eliminate(u, v, dz, below, above, turn, cr, ci, dr, di)
    real(8), value :: u, v, dz, below, above, turn
    real(8), intent(inout) :: cr, ci, dr, di
    real(8) :: mr, mi, norm, xr, xi
    mr = dz + below + above - below * cr
    mi = below * ci - turn * dz
    norm = 1 / (mr**2 + mi**2)
    xr = dz * u + below * dr
    xi = dz * v + below * di
    cr = above * mr * norm
    ci = above * mi * norm
    dr = (mr * xr - mi * xi) * norm
    di = (mr * xi + mi * xr) * norm
  end subroutine

  subroutine blocked(ld, n, nz, u, v, th, tke, z, dz, coriolis, dt) bind(c, name='ekman_blocked')
    integer, value :: ld, n, nz
    real(8), intent(inout) :: u(ld, nz), v(ld, nz)
    real(8), intent(in) :: th(ld, nz), tke(ld, nz), z(ld, nz), dz(ld, nz), coriolis(n), dt
    real(8) :: c(n, 2, nz), cr(n), ci(n), dr(n), di(n), below(n), above(n)
    integer :: i, k
    below = dt * 1.5d-3 * sqrt(u(:n, 1)**2 + v(:n, 1)**2)
    cr = 0; ci = 0; dr = 0; di = 0
    do k = 1, nz - 1
      do i = 1, n
        above(i) = exchange(u(i, k + 1) - u(i, k), v(i, k + 1) - v(i, k), th(i, k), th(i, k + 1), tke(i, k) + tke(i, k + 1), &
                         z(i, k), z(i, k + 1), dt)
      end do
      !GCC$ ivdep
      do i = 1, n
        call eliminate(u(i, k), v(i, k), dz(i, k), below(i), above(i), dt * coriolis(i), cr(i), ci(i), dr(i), di(i))
        c(i, 1, k) = cr(i); c(i, 2, k) = ci(i); u(i, k) = dr(i); v(i, k) = di(i); below(i) = above(i)
      end do
    end do
    call eliminate(u(:n, nz), v(:n, nz), dz(:n, nz), below, 0d0, dt * coriolis, cr, ci, dr, di)
    u(:n, nz) = dr; v(:n, nz) = di
    do k = nz - 1, 1, -1
      !GCC$ ivdep
      do i = 1, n
        u(i, k) = u(i, k) + c(i, 1, k) * u(i, k + 1) - c(i, 2, k) * v(i, k + 1)
        v(i, k) = v(i, k) + c(i, 1, k) * v(i, k + 1) + c(i, 2, k) * u(i, k + 1)
      end do
    end do
  end subroutine

  subroutine columns(ld, n, nz, u, v, th, tke, z, dz, coriolis, dt) bind(c, name='ekman_columns')
    integer, value :: ld, n, nz
    real(8), intent(inout) :: u(nz, n), v(nz, n)
    real(8), intent(in) :: th(nz, n), tke(nz, n), z(nz, n), dz(nz, n), coriolis(n), dt
    real(8) :: ex(0:nz), c(2, nz), cr, ci, dr, di
    integer :: i, k
    ex(nz) = 0
    do i = 1, n
      ex(0) = dt * 1.5d-3 * sqrt(u(1, i)**2 + v(1, i)**2)
      do k = 1, nz - 1
        ex(k) = exchange(u(k + 1, i) - u(k, i), v(k + 1, i) - v(k, i), th(k, i), th(k + 1, i), tke(k, i) + tke(k + 1, i), &
                         z(k, i), z(k + 1, i), dt)
      end do
      cr = 0; ci = 0; dr = 0; di = 0
      do k = 1, nz
        call eliminate(u(k, i), v(k, i), dz(k, i), ex(k - 1), ex(k), dt * coriolis(i), cr, ci, dr, di)
        c(1, k) = cr; c(2, k) = ci; u(k, i) = dr; v(k, i) = di
      end do
      do k = nz - 1, 1, -1
        u(k, i) = u(k, i) + c(1, k) * u(k + 1, i) - c(2, k) * v(k + 1, i)
        v(k, i) = v(k, i) + c(1, k) * v(k + 1, i) + c(2, k) * u(k + 1, i)
      end do
    end do
  end subroutine
end module
