! The searches run a column at a time, and the logarithms in vectors.
module pressure_levels
  implicit none
  private
  integer, parameter :: levels = 24
  real(8), parameter :: lapse = 0.0065d0, power = 287.04d0 * lapse / 9.81d0
contains
  subroutine blocked(ld, n, nz, p, t, q, z, wanted, t_out, q_out, z_out) bind(c, name='pressure_levels_blocked')
    integer, value :: ld, n, nz
    real(8), intent(in) :: p(ld, nz), t(ld, nz), q(ld, nz), z(ld, nz), wanted(levels)
    real(8), intent(out), dimension(ld, levels) :: t_out, q_out, z_out
    real(8) :: distance(n), w(n)
    integer :: at(n), i, j, k
    at = 1
    do j = 1, levels
      do i = 1, n
        k = at(i)
        do while (k < nz - 1 .and. p(i, k + 1) > wanted(j))
          k = k + 1
        end do
        at(i) = k
        distance(i) = p(i, k)
        w(i) = p(i, k + 1)
      end do
      do i = 1, n
        w(i) = log(w(i) / distance(i))
        distance(i) = log(wanted(j) / distance(i))
        w(i) = distance(i) / w(i)
      end do
      do i = 1, n
        k = at(i)
        t_out(i, j) = t(i, k) + w(i) * (t(i, k + 1) - t(i, k))
        q_out(i, j) = q(i, k) + w(i) * (q(i, k + 1) - q(i, k))
        z_out(i, j) = z(i, k) + w(i) * (z(i, k + 1) - z(i, k))
      end do
      if (maxval(distance) <= 0) cycle
      w = t(:n, 1) * exp(power * distance)
      do i = 1, n
        if (distance(i) <= 0) cycle
        t_out(i, j) = w(i)
        q_out(i, j) = q(i, 1)
        z_out(i, j) = z(i, 1) - (w(i) - t(i, 1)) / lapse
      end do
    end do
  end subroutine

  subroutine columns(ld, n, nz, p, t, q, z, wanted, t_out, q_out, z_out) bind(c, name='pressure_levels_columns')
    integer, value :: ld, n, nz
    real(8), intent(in) :: p(nz, n), t(nz, n), q(nz, n), z(nz, n), wanted(levels)
    real(8), intent(out), dimension(levels, n) :: t_out, q_out, z_out
    real(8) :: distance(levels), w(levels)
    integer :: at(levels), i, j, k
    do i = 1, n
      k = 1
      do j = 1, levels
        do while (k < nz - 1 .and. p(k + 1, i) > wanted(j))
          k = k + 1
        end do
        at(j) = k
        distance(j) = p(k, i)
        w(j) = p(k + 1, i)
      end do
      do j = 1, levels
        w(j) = log(w(j) / distance(j))
        distance(j) = log(wanted(j) / distance(j))
        w(j) = distance(j) / w(j)
      end do
      do j = 1, levels
        k = at(j)
        t_out(j, i) = t(k, i) + w(j) * (t(k + 1, i) - t(k, i))
        q_out(j, i) = q(k, i) + w(j) * (q(k + 1, i) - q(k, i))
        z_out(j, i) = z(k, i) + w(j) * (z(k + 1, i) - z(k, i))
      end do
      do j = 1, levels
        if (distance(j) <= 0) exit
        t_out(j, i) = t(1, i) * exp(power * distance(j))
        q_out(j, i) = q(1, i)
        z_out(j, i) = z(1, i) - (t_out(j, i) - t(1, i)) / lapse
      end do
    end do
  end subroutine
end module
