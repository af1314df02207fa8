module shortwave
  implicit none
  private
  integer, parameter :: bands = 16
contains
  ! The work on a layer is in three loops, since one long chain of divisions and calls would leave the processor waiting.
  elemental subroutine optics(mass, qv, qc, absorption, rayleigh, cloud_ssa, tau, ssa, g, k)
    real(8), intent(in) :: mass, qv, qc, absorption, rayleigh, cloud_ssa
    real(8), intent(out) :: tau, ssa, g, k
    real(8) :: cloud, scattering, over_both
    cloud = 150 * qc * mass
    tau = mass * (absorption * qv + rayleigh + 1d-7) + cloud
    scattering = mass * rayleigh + cloud_ssa * cloud
    over_both = 1 / (tau * scattering)
    ssa = scattering**2 * over_both
    g = 0.46d0 * cloud_ssa * cloud * tau * over_both
    k = sqrt(max(2 * (1 - ssa) * (2 - ssa * (0.5d0 + 1.5d0 * g)), 1d-12))
  end subroutine

  ! The bound keeps the vector exponential off its slow path.
  elemental real(8) function attenuation(depth)
    real(8), intent(in) :: depth
    attenuation = exp(max(-depth, -300d0))
  end function

  ! The albedos over a layer from those under it. It leaves what the downward sweep needs: the shares of the diffuse
  ! light and of the beam that come out underneath as diffuse light.
  elemental subroutine add_layer(ssa, g, k, e, beam, mu, a, ab, a_over, ab_over, passed, scattered)
    real(8), intent(in) :: ssa, g, k, e, beam, mu, a, ab
    real(8), intent(out) :: a_over, ab_over, passed, scattered
    real(8) :: g1, g2, g3, g4, a1, a2, km, d, f, up, down, r, t, m
    g1 = 2 - ssa * (1.25d0 + 0.75d0 * g)
    g2 = 0.75d0 * ssa * (1 - g)
    g3 = 0.5d0 - 0.75d0 * mu * g
    g4 = 1 - g3
    a1 = g1 * g4 + g2 * g3
    a2 = g1 * g3 + g2 * g4
    km = k * mu
    d = k + g1 + (k - g1) * e * e
    m = d / (d - a * g2 * (1 - e * e))
    f = 1 / (d * (1 - km * km))
    d = f * (1 - km * km)
    f = ssa * f
    up = f * ((1 - km) * (a2 + k * g3) - (1 + km) * (a2 - k * g3) * e * e - 2 * k * e * (g3 - a2 * mu) * beam)
    down = f * (2 * k * e * (g4 + a1 * mu) - beam * ((1 + km) * (a1 + k * g4) - (1 - km) * (a1 - k * g4) * e * e))
    down = min(max(down, 0d0), 1d0)
    r = g2 * (1 - e * e) * d
    t = 2 * k * e * d
    passed = t * m
    scattered = (down + beam * ab * r) * m
    a_over = r + t * a * passed
    ab_over = min(max(up, 0d0), 1d0) + (beam * ab + down * a) * passed
  end subroutine

  subroutine blocked(ld, n, nz, mass, qv, qc, mu, albedo, absorption, rayleigh, cloud_ssa, solar, net) &
    bind(c, name='shortwave_blocked')
    integer, value :: ld, n, nz
    real(8), intent(in) :: mass(ld, nz), qv(ld, nz), qc(ld, nz), mu(n), albedo(n)
    real(8), intent(in), dimension(bands) :: absorption, rayleigh, cloud_ssa, solar
    real(8), intent(out) :: net(ld, nz + 1)
    real(8) :: a(n, nz + 1), ab(n, nz + 1), passed(n, nz), scattered(n, nz), beam(n, nz), direct(n), diffuse(n)
    integer :: b, i, k
    real(8), dimension(n) :: tau, ssa, g, rate, e, secant
    secant = 1 / mu
    net(:n, :) = 0
    a(:, 1) = albedo
    ab(:, 1) = albedo
    do b = 1, bands
      do k = 1, nz
        call optics(mass(:n, k), qv(:n, k), qc(:n, k), absorption(b), rayleigh(b), cloud_ssa(b), tau, ssa, g, rate)
        do i = 1, n
          beam(i, k) = attenuation(tau(i) * secant(i))
          e(i) = attenuation(tau(i) * rate(i))
        end do
        !GCC$ ivdep
        do i = 1, n
          call add_layer(ssa(i), g(i), rate(i), e(i), beam(i, k), mu(i), a(i, k), ab(i, k), a(i, k + 1), ab(i, k + 1), &
                         passed(i, k), scattered(i, k))
        end do
      end do
      direct = solar(b) * mu
      diffuse = 0
      net(:n, nz + 1) = net(:n, nz + 1) + direct * (1 - ab(:, nz + 1))
      do k = nz, 1, -1
        do i = 1, n
          diffuse(i) = passed(i, k) * diffuse(i) + scattered(i, k) * direct(i)
          direct(i) = direct(i) * beam(i, k)
          net(i, k) = net(i, k) + direct(i) * (1 - ab(i, k)) + diffuse(i) * (1 - a(i, k))
        end do
      end do
    end do
  end subroutine

  ! The bands are innermost.
  subroutine columns(ld, n, nz, mass, qv, qc, mu, albedo, absorption, rayleigh, cloud_ssa, solar, net) &
    bind(c, name='shortwave_columns')
    integer, value :: ld, n, nz
    real(8), intent(in) :: mass(nz, n), qv(nz, n), qc(nz, n), mu(n), albedo(n)
    real(8), intent(in), dimension(bands) :: absorption, rayleigh, cloud_ssa, solar
    real(8), intent(out) :: net(nz + 1, n)
    real(8) :: a(bands, nz + 1), ab(bands, nz + 1), direct(bands), diffuse(bands)
    real(8), dimension(bands, nz) :: passed, scattered, beam, tau, ssa, g, rate, e
    integer :: b, i, k
    do i = 1, n
      a(:, 1) = albedo(i)
      ab(:, 1) = albedo(i)
      do k = 1, nz
        !GCC$ unroll 1
        do b = 1, bands
          call optics(mass(k, i), qv(k, i), qc(k, i), absorption(b), rayleigh(b), cloud_ssa(b), tau(b, k), ssa(b, k), g(b, k), &
                      rate(b, k))
        end do
      end do
      beam = attenuation(tau * (1 / mu(i)))
      e = attenuation(tau * rate)
      do k = 1, nz
        !GCC$ ivdep
        do b = 1, bands
          call add_layer(ssa(b, k), g(b, k), rate(b, k), e(b, k), beam(b, k), mu(i), a(b, k), ab(b, k), a(b, k + 1), ab(b, k + 1), &
                         passed(b, k), scattered(b, k))
        end do
      end do
      direct = solar * mu(i)
      diffuse = 0
      net(nz + 1, i) = sum(direct * (1 - ab(:, nz + 1)))
      do k = nz, 1, -1
        diffuse = passed(:, k) * diffuse + scattered(:, k) * direct
        direct = direct * beam(:, k)
        net(k, i) = sum(direct * (1 - ab(:, k)) + diffuse * (1 - a(:, k)))
      end do
    end do
  end subroutine
end module
