module shortwave
  implicit none
  private
  integer, parameter :: bands = 16
contains
  ! A layer's optics, and the albedos over it from those under it. It leaves what the downward sweep needs: the shares
  ! of the diffuse light and of the beam that come out underneath as diffuse light, and the share of the beam left.
  elemental subroutine add_layer(mass, qv, qc, mu, absorption, rayleigh, cloud_ssa, a, ab, a_over, ab_over, passed, &
                                 scattered, beam)
    real(8), intent(in) :: mass, qv, qc, mu, absorption, rayleigh, cloud_ssa, a, ab
    real(8), intent(out) :: a_over, ab_over, passed, scattered, beam
    real(8) :: cloud, tau, scattering, ssa, g, g1, g2, g3, g4, a1, a2, k, km, e, d, f, up, down, r, t, m
    cloud = 150 * qc * mass
    tau = mass * (absorption * qv + rayleigh + 1d-7) + cloud
    scattering = mass * rayleigh + cloud_ssa * cloud
    ssa = scattering / tau
    g = 0.46d0 * cloud_ssa * cloud / scattering
    g1 = 2 - ssa * (1.25d0 + 0.75d0 * g)
    g2 = 0.75d0 * ssa * (1 - g)
    g3 = 0.5d0 - 0.75d0 * mu * g
    g4 = 1 - g3
    a1 = g1 * g4 + g2 * g3
    a2 = g1 * g3 + g2 * g4
    k = sqrt(max((g1 - g2) * (g1 + g2), 1d-12))
    km = k * mu
    beam = exp(max(-tau / mu, -300d0))
    e = exp(max(-k * tau, -300d0))
    d = 1 / (k + g1 + (k - g1) * e * e)
    f = ssa * d / (1 - km * km)
    up = f * ((1 - km) * (a2 + k * g3) - (1 + km) * (a2 - k * g3) * e * e - 2 * k * e * (g3 - a2 * mu) * beam)
    down = f * (2 * k * e * (g4 + a1 * mu) - beam * ((1 + km) * (a1 + k * g4) - (1 - km) * (a1 - k * g4) * e * e))
    down = min(max(down, 0d0), 1d0)
    r = g2 * (1 - e * e) * d
    t = 2 * k * e * d
    m = 1 / (1 - a * r)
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
    net(:n, :) = 0
    a(:, 1) = albedo
    ab(:, 1) = albedo
    do b = 1, bands
      do k = 1, nz
        !GCC$ ivdep
        do i = 1, n
          call add_layer(mass(i, k), qv(i, k), qc(i, k), mu(i), absorption(b), rayleigh(b), cloud_ssa(b), a(i, k), ab(i, k), &
                         a(i, k + 1), ab(i, k + 1), passed(i, k), scattered(i, k), beam(i, k))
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
    real(8), dimension(bands, nz) :: passed, scattered, beam
    integer :: b, i, k
    do i = 1, n
      a(:, 1) = albedo(i)
      ab(:, 1) = albedo(i)
      do k = 1, nz
        !GCC$ ivdep
        do b = 1, bands
          call add_layer(mass(k, i), qv(k, i), qc(k, i), mu(i), absorption(b), rayleigh(b), cloud_ssa(b), a(b, k), ab(b, k), &
                         a(b, k + 1), ab(b, k + 1), passed(b, k), scattered(b, k), beam(b, k))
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
