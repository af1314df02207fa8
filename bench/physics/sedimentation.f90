module sedimentation
  implicit none
  private
  real(8), parameter :: least = 1d-12
contains
  ! Takes the rain of a layer, with what fell into it, and gives what stays and what falls out.
  elemental subroutine fall(q, flux, rho, mass, dt)
    real(8), intent(inout) :: q
    real(8), intent(out) :: flux
    real(8), intent(in) :: rho, mass, dt
    real(8) :: leaving
    leaving = dt * 14.34d0 * exp(0.1346d0 * log(rho * max(q, least))) * sqrt(1.15d0 * rho) * merge(1d0, 0d0, q > least)
    q = q * mass / (mass + leaving)
    flux = leaving * q
  end subroutine

  subroutine blocked(ld, n, nz, qr, rho, mass, precip, ktop, dt) bind(c, name='sedimentation_blocked')
    integer, value :: ld, n, nz
    real(8), intent(inout) :: qr(ld, nz), precip(n)
    real(8), intent(in) :: rho(ld, nz), mass(ld, nz), dt
    integer, intent(in) :: ktop
    real(8) :: flux(n)
    logical :: falling
    integer :: k
    flux = 0
    falling = .false.
    do k = ktop, 1, -1
      if (falling) qr(:n, k) = qr(:n, k) + flux / mass(:n, k)
      falling = maxval(qr(:n, k)) > least
      if (falling) call fall(qr(:n, k), flux, rho(:n, k), mass(:n, k), dt)
    end do
    if (falling) precip = precip + flux
  end subroutine

  ! Dry points read nothing but their rain. Each level's list is padded to whole vectors.
  subroutine listed(ld, n, nz, qr, rho, mass, precip, ktop, dt) bind(c, name='sedimentation_listed')
    integer, value :: ld, n, nz
    real(8), intent(inout) :: qr(ld, nz), precip(n)
    real(8), intent(in) :: rho(ld, nz), mass(ld, nz), dt
    integer, intent(in) :: ktop
    real(8), dimension(n + 3) :: flux, q, r, w
    integer :: list(n + 3), i, j, k, m, padded
    m = 0
    do k = ktop, 1, -1
      do j = 1, m
        qr(list(j), k) = qr(list(j), k) + flux(j) / mass(list(j), k)
      end do
      m = 0
      if (maxval(qr(:n, k)) <= least) cycle
      do i = 1, n
        list(m + 1) = i
        m = m + merge(1, 0, qr(i, k) > least)
      end do
      padded = (m + 3) / 4 * 4
      list(m + 1:m + 3) = list(m)
      do j = 1, padded
        q(j) = qr(list(j), k)
        r(j) = rho(list(j), k)
        w(j) = mass(list(j), k)
      end do
      call fall(q(:padded), flux(:padded), r(:padded), w(:padded), dt)
      qr(list(:m), k) = q(:m)
    end do
    do j = 1, m
      precip(list(j)) = precip(list(j)) + flux(j)
    end do
  end subroutine

  subroutine columns(ld, n, nz, qr, rho, mass, precip, ktop, dt) bind(c, name='sedimentation_columns')
    integer, value :: ld, n, nz
    real(8), intent(inout) :: qr(nz, n), precip(n)
    real(8), intent(in) :: rho(nz, n), mass(nz, n), dt
    integer, intent(in) :: ktop
    real(8) :: flux
    integer :: i, k
    do i = 1, n
      if (maxval(qr(:ktop, i)) <= least) cycle
      flux = 0
      do k = ktop, 1, -1
        if (flux > 0) qr(k, i) = qr(k, i) + flux / mass(k, i)
        flux = 0
        if (qr(k, i) > least) call fall(qr(k, i), flux, rho(k, i), mass(k, i), dt)
      end do
      precip(i) = precip(i) + flux
    end do
  end subroutine

  ! Gathers the columns that have rain into a block of their own.
  subroutine columns_listed(ld, n, nz, qr, rho, mass, precip, ktop, dt) bind(c, name='sedimentation_columns_listed')
    integer, value :: ld, n, nz
    real(8), intent(inout) :: qr(nz, n), precip(n)
    real(8), intent(in) :: rho(nz, n), mass(nz, n), dt
    integer, intent(in) :: ktop
    integer, parameter :: width = 16
    real(8) :: q(width, ktop), r(width, ktop), w(width, ktop), ground(width)
    integer :: list(n + 1), i, j, m, first, used
    m = 0
    do i = 1, n
      list(m + 1) = i
      m = m + merge(1, 0, maxval(qr(:ktop, i)) > least)
    end do
    do first = 0, m - 1, width
      used = min(width, m - first)
      do j = 1, used
        q(j, :) = qr(:ktop, list(first + j))
        r(j, :) = rho(:ktop, list(first + j))
        w(j, :) = mass(:ktop, list(first + j))
      end do
      ground = 0
      call blocked(width, used, ktop, q, r, w, ground, ktop, dt)
      do j = 1, used
        qr(:ktop, list(first + j)) = q(j, :)
        precip(list(first + j)) = precip(list(first + j)) + ground(j)
      end do
    end do
  end subroutine
end module
