/* Only for `make static`, which must not load name-service modules built for another glibc. */
#include <nss.h>

__attribute__((constructor)) static void use_only_files(void)
{
	__nss_configure_lookup("passwd", "files");
}
