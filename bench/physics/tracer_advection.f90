module tracer_advection
  implicit none
  private
  integer, parameter :: tracers = 6
contains
  elemental real function limited_slope(below, q, above)
    real, value :: below, q, above
    limited_slope = sign(min(0.5 * abs(above - below), 2 * (max(below, q, above) - q), 2 * (q - min(below, q, above))), &
                         above - below)
  end function

  ! What leaves a layer through its top and through its bottom. The limiter is written with bounds, and needs no branch.
  elemental subroutine outflow(below, q, above, slope_below, slope, slope_above, c_low, c_high, down, up)
    real, value :: below, q, above, slope_below, slope, slope_above, c_low, c_high
    real, intent(out) :: down, up
    real :: l0, h0, l, h, c
    l0 = 0.5 * (below - q) - (slope - slope_below) * (1. / 6)
    h0 = 0.5 * (above - q) - (slope_above - slope) * (1. / 6)
    l = min(max(l0, min(-2 * h0, 0.)), max(-2 * h0, 0.))
    h = min(max(h0, min(-2 * l0, 0.)), max(-2 * l0, 0.))
    c = max(c_high, 0.)
    up = c * (q + (1 - c) * (h - c * (l + h)))
    c = max(-c_low, 0.)
    down = c * (q + (1 - c) * (l - c * (l + h)))
  end subroutine

  ! Packed levels of m values each, taken as one long row.
  subroutine advect_packed(m, nz, q, c)
    integer, intent(in) :: m, nz
    real, intent(inout) :: q(m * nz)
    real, intent(in) :: c(m * (nz + 1))
    real :: slope(m * nz), down(m * (nz + 1)), up(1 - m:m * nz)
    integer :: j, top
    top = m * (nz - 1)
    slope(:m) = 0
    slope(top + 1:) = 0
    slope(m + 1:top) = limited_slope(q(:top - m), q(m + 1:top), q(2 * m + 1:))
    do j = m + 1, top
      call outflow(q(j - m), q(j), q(j + m), slope(j - m), slope(j), slope(j + m), c(j), c(j + m), down(j), up(j))
    end do
    up(:0) = 0
    down(:m) = 0
    up(1:m) = max(c(m + 1:2 * m), 0.) * q(:m)
    down(top + 1:top + m) = max(-c(top + 1:top + m), 0.) * q(top + 1:)
    up(top + 1:) = 0
    down(top + m + 1:) = 0
    do j = 1, m * nz
      q(j) = q(j) * (1 + c(j + m) - c(j)) - up(j) - down(j) + up(j - m) + down(j + m)
    end do
  end subroutine

  ! One sweep for each tracer, which keeps a few levels of its work.
  subroutine blocked(ld, n, nz, q, c) bind(c, name='tracer_advection_blocked')
    integer, value :: ld, n, nz
    real, intent(inout) :: q(ld, nz, tracers)
    real, intent(in) :: c(ld, nz + 1)
    real :: slope_below(n), slope(n), rising(n), partial(n), above, down, up
    integer :: i, k, s, far
    do s = 1, tracers
      if (ld == n .and. n <= 32) then
        call advect_packed(n, nz, q(1, 1, s), c)
        cycle
      end if
      slope_below = 0
      slope = limited_slope(q(:n, 1, s), q(:n, 2, s), q(:n, 3, s))
      rising = max(c(:n, 2), 0.) * q(:n, 1, s)
      partial = q(:n, 1, s) * (1 + c(:n, 2) - c(:n, 1)) - rising
      do k = 2, nz - 1
        far = min(k + 2, nz)
        !GCC$ ivdep
        do i = 1, n
          above = limited_slope(q(i, k, s), q(i, k + 1, s), q(i, far, s))
          call outflow(q(i, k - 1, s), q(i, k, s), q(i, k + 1, s), slope_below(i), slope(i), above, c(i, k), c(i, k + 1), down, up)
          q(i, k - 1, s) = partial(i) + down
          partial(i) = q(i, k, s) * (1 + c(i, k + 1) - c(i, k)) - up - down + rising(i)
          rising(i) = up
          slope_below(i) = slope(i)
          slope(i) = above
        end do
      end do
      do i = 1, n
        down = max(-c(i, nz), 0.) * q(i, nz, s)
        q(i, nz - 1, s) = partial(i) + down
        q(i, nz, s) = q(i, nz, s) * (1 + c(i, nz + 1) - c(i, nz)) - down + rising(i)
      end do
    end do
  end subroutine

  subroutine columns(ld, n, nz, q, c) bind(c, name='tracer_advection_columns')
    integer, value :: ld, n, nz
    real, intent(inout) :: q(tracers, nz, n)
    real, intent(in) :: c(nz + 1, n)
    real :: repeated(tracers, nz + 1)
    integer :: i, k
    do i = 1, n
      do k = 1, nz + 1
        repeated(:, k) = c(k, i)
      end do
      call advect_packed(tracers, nz, q(1, 1, i), repeated)
    end do
  end subroutine
end module
