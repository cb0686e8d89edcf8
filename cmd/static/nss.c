/* Only for `make static`: another machine's name-service modules are for another C library. */
#include <nss.h>

__attribute__((constructor)) static void use_only_files(void)
{
	__nss_configure_lookup("passwd", "files");
}
