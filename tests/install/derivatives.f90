program derivatives
  use growth_ad_scan
  use growth_tl_scan
  implicit none
  integer, parameter :: bits = selected_int_kind(18)
  double precision :: y, y_tl, a_ad, x_ad

  call growth_tl(a=2d0, x=0d0, a_tl=3d0, x_tl=5d0, y=y, y_tl=y_tl)
  if (y_tl /= 13) error stop 'the tangent is wrong'
  call growth_ad(a=2d0, x=0d0, y_ad=3d0, y=y, a_ad=a_ad, x_ad=x_ad)
  if (a_ad /= 3 .or. x_ad /= 6) error stop 'the adjoint is wrong'

  call growth_tl(a=1d0, x=0.6259d0, a_tl=0d0, x_tl=0d0, y=y, y_tl=y_tl)
  if (transfer(y, 0_bits) /= int(z'3FFDEB39C3C884A8', bits)) error stop 'SLEEF_MATH gives other bits'
end program
