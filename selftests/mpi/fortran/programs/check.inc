/* SPDX-License-Identifier: MIT */
/* For Fortran, through the preprocessor. */
#define CHECK(condition) if (.not. (condition)) call failed(__LINE__)
