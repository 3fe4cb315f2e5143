! SPDX-License-Identifier: MIT
subroutine failed(line)
  integer, intent(in) :: line

  write (0, '(a, i0)') 'failed in line ', line
  error stop
end subroutine
