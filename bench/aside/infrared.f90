module infrared
  implicit none
  private
  integer, parameter :: bands = 8
contains
  elemental real function planck(wavenumber, cold)
    real, intent(in) :: wavenumber, cold
    planck = 3.742e-8 * 250 * wavenumber**3 / (exp(1.4388 * wavenumber * cold) - 1)
  end function

  ! The bound keeps the vector exponential off its slow path.
  elemental real function emissivity(absorption, path, cloud)
    real, intent(in) :: absorption, path, cloud
    emissivity = 1 - exp(-1.66 * min(absorption * path + cloud, 40.))
  end function

  elemental subroutine prepare(t, p, qv, qc, mass, cold, path, cloud)
    real, intent(in) :: t, p, qv, qc, mass
    real, intent(out) :: cold, path, cloud
    cold = 1 / t
    path = mass * qv * sqrt(1e-5 * p * sqrt(1e-5 * p))
    cloud = 80 * mass * qc
  end subroutine

  subroutine blocked(ld, n, nz, t, p, qv, qc, mass, skin, wavenumber, absorption, heating, outgoing) bind(c, name='infrared_blocked')
    integer, value :: ld, n, nz
    real, intent(in), dimension(ld, nz) :: t, p, qv, qc, mass
    real, intent(in) :: skin(n), wavenumber(bands), absorption(bands)
    real, intent(out) :: heating(ld, nz), outgoing(n)
    real, dimension(n, nz) :: cold, path, cloud, e, source, absorbed
    real :: flux(n), taken
    integer :: b, i, k
    call prepare(t(:n, :), p(:n, :), qv(:n, :), qc(:n, :), mass(:n, :), cold, path, cloud)
    absorbed = 0
    outgoing = 0
    do b = 1, bands
      flux = 0
      do k = nz, 1, -1
        do i = 1, n
          e(i, k) = emissivity(absorption(b), path(i, k), cloud(i, k))
          source(i, k) = planck(wavenumber(b), cold(i, k))
          taken = e(i, k) * (flux(i) - source(i, k))
          flux(i) = flux(i) - taken
          absorbed(i, k) = absorbed(i, k) + taken
        end do
      end do
      flux = planck(wavenumber(b), 1 / skin)
      do k = 1, nz
        do i = 1, n
          taken = e(i, k) * (flux(i) - source(i, k))
          flux(i) = flux(i) - taken
          absorbed(i, k) = absorbed(i, k) + taken
        end do
      end do
      outgoing = outgoing + flux
    end do
    heating(:n, :) = absorbed / (1004.64 * mass(:n, :))
  end subroutine

  ! The bands are innermost.
  subroutine columns(ld, n, nz, t, p, qv, qc, mass, skin, wavenumber, absorption, heating, outgoing) bind(c, name='infrared_columns')
    integer, value :: ld, n, nz
    real, intent(in), dimension(nz, n) :: t, p, qv, qc, mass
    real, intent(in) :: skin(n), wavenumber(bands), absorption(bands)
    real, intent(out) :: heating(nz, n), outgoing(n)
    real :: cold(nz), path(nz), cloud(nz), e(bands, nz), source(bands, nz), taken(bands, nz), flux(bands), more(bands)
    integer :: b, i, k
    do i = 1, n
      call prepare(t(:, i), p(:, i), qv(:, i), qc(:, i), mass(:, i), cold, path, cloud)
      flux = 0
      do k = nz, 1, -1
        !GCC$ unroll 1
        do b = 1, bands
          e(b, k) = emissivity(absorption(b), path(k), cloud(k))
          source(b, k) = planck(wavenumber(b), cold(k))
          taken(b, k) = e(b, k) * (flux(b) - source(b, k))
          flux(b) = flux(b) - taken(b, k)
        end do
      end do
      !GCC$ unroll 1
      do b = 1, bands
        flux(b) = planck(wavenumber(b), 1 / skin(i))
      end do
      do k = 1, nz
        !GCC$ unroll 1
        do b = 1, bands
          more(b) = e(b, k) * (flux(b) - source(b, k))
          flux(b) = flux(b) - more(b)
        end do
        heating(k, i) = sum(taken(:, k) + more)
      end do
      heating(:, i) = heating(:, i) / (1004.64 * mass(:, i))
      outgoing(i) = sum(flux)
    end do
  end subroutine
end module
