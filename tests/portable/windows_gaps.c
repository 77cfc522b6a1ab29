/* Two parts of Windows 10 that Wine 8 lacks. For tests only.
   With -shared: bcryptprimitives.dll, where Rust gets its random bytes. Otherwise: `certutil -hashfile FILE SHA256`. */
#include <windows.h>
#include <bcrypt.h>
#include <stdio.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return BCryptGenRandom(NULL, data, size, BCRYPT_USE_SYSTEM_PREFERRED_RNG) == 0;
}

int wmain(int count, wchar_t **arguments) {
    static unsigned char buffer[65536];
    BCRYPT_ALG_HANDLE algorithm;
    BCRYPT_HASH_HANDLE hash;
    FILE *file = count == 4 ? _wfopen(arguments[2], L"rb") : NULL;
    if (!file) {
        printf("CertUtil: -hashfile command FAILED\nCertUtil: The file cannot be opened.\n");
        return 1;
    }
    BCryptOpenAlgorithmProvider(&algorithm, arguments[3], NULL, 0);
    BCryptCreateHash(algorithm, &hash, NULL, 0, NULL, 0, 0);
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, file));) BCryptHashData(hash, buffer, size, 0);
    BCryptFinishHash(hash, buffer, 32, 0);
    printf("SHA256 hash of the file:\n");
    for (int i = 0; i < 32; i++) printf("%02x", buffer[i]);
    printf("\nCertUtil: -hashfile command completed successfully.\n");
    return 0;
}
