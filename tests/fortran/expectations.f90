! Counts checks, and ends with the line that scripts/tally.py reads.
module expectations
  implicit none
  private
  public :: expect, finish
  integer :: passed = 0, failed = 0

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what

    if (holds) then
      passed = passed + 1
    else
      failed = failed + 1
      print '(2a)', 'failed: ', what
    end if
  end subroutine

  subroutine finish()
    print '(i0, a, i0, a)', passed, ' passed, ', failed, ' failed'
    if (failed > 0) error stop 1
  end subroutine
end module
