module plume_transport
  implicit none
  private
  integer, parameter :: tracers = 4
  real(8), parameter :: entrainment = 1d-4
contains
  elemental real(8) function sinking(here, above, beyond)
    real(8), value :: here, above, beyond
    sinking = above - max((above - here) * (beyond - above), 0d0) / sign(max(abs(beyond - here), 1d-300), beyond - here)
  end function

  ! The arrays hold a column's levels at the distance `up`.
  pure subroutine find_plume(up, nz, energy, saturated, z, lifted, base, last)
    integer, intent(in) :: up, nz
    real(8), intent(in) :: energy(up, *), saturated(up, *), z(up, *), lifted
    integer, intent(out) :: base, last
    real(8) :: h
    integer :: k
    base = 1
    h = energy(1, 1)
    do k = 2, nz - 2
      if (z(1, k) >= 3000) exit
      base = merge(k, base, energy(1, k) > h)
      h = max(h, energy(1, k))
    end do
    last = base
    if (lifted <= 0) return
    do while (last < nz - 1 .and. (last < base + 3 .or. h > saturated(1, last + 1)))
      h = h + entrainment * (z(1, last + 1) - z(1, last)) * (energy(1, last + 1) - h)
      last = last + 1
    end do
  end subroutine

  ! All the block's columns under masks, from its lowest base to its highest top.
  subroutine blocked(ld, n, nz, x, energy, saturated, z, mass, lifted, top) bind(c, name='plume_transport_blocked')
    integer, value :: ld, n, nz
    real(8), intent(inout) :: x(ld, nz, tracers)
    real(8), intent(in) :: energy(ld, nz), saturated(ld, nz), z(ld, nz), mass(ld, nz), lifted(n)
    integer, intent(out) :: top(n)
    real(8) :: plume(n, tracers), below(n, tracers), mixed(n), carried(n), over_mass(n), flux
    integer :: base(n), i, k, s, left, right, above, beyond
    left = n + 1
    right = 0
    do i = 1, n
      call find_plume(ld, nz, energy(i, 1), saturated(i, 1), z(i, 1), lifted(i), base(i), top(i))
      if (top(i) > base(i)) left = min(left, i)
      if (top(i) > base(i)) right = i
    end do
    plume = 0
    below = 0
    if (right > 0) then
      do k = minval(base(left:right)), maxval(top(left:right))
        above = k + 1
        beyond = min(k + 2, nz)
        do i = left, right
          mixed(i) = max(merge(1d0, 0d0, k <= base(i)), entrainment * (z(i, k) - z(i, max(k - 1, 1))))
          carried(i) = lifted(i) * merge(1d0, 0d0, min(k - base(i), top(i) - 1 - k) >= 0)
          over_mass(i) = 1 / mass(i, k)
        end do
        do s = 1, tracers
          !GCC$ ivdep
          do i = left, right
            plume(i, s) = plume(i, s) + mixed(i) * (x(i, k, s) - plume(i, s))
            flux = carried(i) * (plume(i, s) - sinking(x(i, k, s), x(i, above, s), x(i, beyond, s)))
            x(i, k, s) = x(i, k, s) + (below(i, s) - flux) * over_mass(i)
            below(i, s) = flux
          end do
        end do
      end do
    end if
    top = top - 1
  end subroutine

  ! One column's tracers between its base and its top.
  pure subroutine transport(x, z, mass, lifted, base, last)
    real(8), intent(inout) :: x(:, :)
    real(8), intent(in) :: z(:), mass(:), lifted
    integer, intent(in) :: base, last
    real(8) :: plume(tracers), below(tracers), flux, mixed, over_mass
    integer :: k, s
    plume = x(:, base)
    below = 0
    do k = base, last - 1
      mixed = entrainment * (z(k) - z(max(k - 1, 1)))
      over_mass = 1 / mass(k)
      !GCC$ ivdep
      !GCC$ unroll 1
      do s = 1, tracers
        plume(s) = plume(s) + mixed * (x(s, k) - plume(s))
        flux = lifted * (plume(s) - sinking(x(s, k), x(s, k + 1), x(s, k + 2)))
        x(s, k) = x(s, k) + (below(s) - flux) * over_mass
        below(s) = flux
      end do
    end do
    x(:, last) = x(:, last) + below / mass(last)
  end subroutine

  ! Only the columns that convect, one at a time.
  subroutine listed(ld, n, nz, x, energy, saturated, z, mass, lifted, top) bind(c, name='plume_transport_listed')
    integer, value :: ld, n, nz
    real(8), intent(inout) :: x(ld, nz, tracers)
    real(8), intent(in) :: energy(ld, nz), saturated(ld, nz), z(ld, nz), mass(ld, nz), lifted(n)
    integer, intent(out) :: top(n)
    integer :: i, base, last
    do i = 1, n
      call find_plume(ld, nz, energy(i, 1), saturated(i, 1), z(i, 1), lifted(i), base, last)
      if (last > base) call transposed(x(i, :, :), z(i, :), mass(i, :), lifted(i))
      top(i) = last - 1
    end do
  contains
    subroutine transposed(x, z, mass, lifted)
      real(8), intent(inout) :: x(:, :)
      real(8), intent(in) :: z(:), mass(:), lifted
      real(8) :: copy(tracers, nz)
      copy(:, base:last + 1) = transpose(x(base:last + 1, :))
      call transport(copy, z, mass, lifted, base, last)
      x(base:last, :) = transpose(copy(:, base:last))
    end subroutine
  end subroutine

  subroutine columns(ld, n, nz, x, energy, saturated, z, mass, lifted, top) bind(c, name='plume_transport_columns')
    integer, value :: ld, n, nz
    real(8), intent(inout) :: x(tracers, nz, n)
    real(8), intent(in) :: energy(nz, n), saturated(nz, n), z(nz, n), mass(nz, n), lifted(n)
    integer, intent(out) :: top(n)
    integer :: i, base, last
    do i = 1, n
      call find_plume(1, nz, energy(1, i), saturated(1, i), z(1, i), lifted(i), base, last)
      if (last > base) call transport(x(:, :, i), z(:, i), mass(:, i), lifted(i), base, last)
      top(i) = last - 1
    end do
  end subroutine
end module
