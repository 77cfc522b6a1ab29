@echo off
rem Starts ingest-kit. README.txt says how to use it.
rem
rem The payload is unpacked once into the user's own folder. On every start this script checks the files that CPython
rem loads first, and the names beside them. The program checks all the others.
setlocal EnableExtensions DisableDelayedExpansion
set "INGEST_KIT_HOME=%~dp0."
set "OPENSSL_CONF=nul"
set "PYTHONEXECUTABLE="
set "__PYVENV_LAUNCHER__="
set "tools=%SystemRoot%\System32"
set "PATH=%tools%"
set "NoDefaultCurrentDirectoryInExePath=1"
set "first="
set "second="
set "json="
for %%V in (1 t y true yes on) do if /i "%INGEST_KIT_JSON%"=="%%V" set "json=1"
set "place=%LOCALAPPDATA%\ingest-kit-unpacked"
if defined INGEST_KIT_CACHE set "place=%INGEST_KIT_CACHE%\ingest-kit-%USERNAME%"
set "copy=%place%\@copy_name@"
if "%~1"=="--remove-unpacked" goto remove

:arguments
if "%~1"=="--json" set "json=1"
shift
if not "%~1"=="" goto arguments

set "first=Windows %PROCESSOR_ARCHITECTURE%"
if defined PROCESSOR_ARCHITEW6432 set "first=Windows %PROCESSOR_ARCHITEW6432%"
set "second=@needs@"
if /i not "%first%"=="@host@" goto wrong_host
set "second="
set "first=certutil.exe"
if not exist "%tools%\certutil.exe" goto no_tool
if exist "%copy%\" goto unpacked

set "first=tar.exe"
if not exist "%tools%\tar.exe" goto no_tool
set "first=@payload@"
set "second=missing"
if not exist "%INGEST_KIT_HOME%\@payload@" goto damaged

rem Unpacks beside the copy's place and renames, so a run that starts at the same moment sees all of it or none.
set "tries="
:claim
set "tries=%tries%x"
if "%tries%"=="xxxxxxxxxx" goto no_place
set "partial=%place%\partial.%RANDOM%%RANDOM%"
if exist "%partial%\" goto claim
mkdir "%partial%" 2>nul
if errorlevel 1 goto claim
mkdir "%partial%\@copy_name@" 2>nul
copy /b "%INGEST_KIT_HOME%\@payload@" "%partial%\archive" >nul 2>nul
if errorlevel 1 goto clean_up
set "file=%partial%\archive"
call :compare @payload_sha256@
if not defined second goto extract
rmdir /s /q "%partial%"
if "%second%"=="unchecked" goto no_hash
goto damaged
:extract
tar.exe -xf "%partial%\archive" -C "%partial%\@copy_name@" 2>nul
if errorlevel 1 goto clean_up
if not exist "%copy%\" move "%partial%\@copy_name@" "%place%" <nul >nul 2>nul
:clean_up
rmdir /s /q "%partial%"
if not exist "%copy%\" goto no_place

:unpacked
@checks@
@known@
rem The listing comes from a second cmd.exe. If that does not start, `first` keeps naming it.
set "first=cmd.exe"
set "added="
for /f "delims=" %%F in ('dir /b /a "%copy%\bin"') do (
    set "first="
    if not defined known_%%F set "added=bin/%%F"
)
if defined first goto no_tool
set "first=%added%"
if defined added set "second=added"
if exist "%copy%\pyvenv.cfg" set "second=added" & set "first=pyvenv.cfg"
if defined second goto damaged_copy
"%copy%\bin\python.exe" -I -S -B -X utf8 "%copy%\@start@" %*
exit /b %ERRORLEVEL%

:remove
if exist "%place%\" rmdir /s /q "%place%"
echo This user's unpacked copies are removed. The next start unpacks again.
exit /b 0

:failed_check
if not "%second%"=="unchecked" goto damaged_copy
:no_hash
set "first=certutil.exe"
goto no_tool

:check
set "first=%~1"
set "file=%copy%\%~2"
shift
shift

rem Sets `second` to what is wrong with `file`, given the SHA-256 that it should have.
rem The second line from certutil is the hash, or a complaint. No line means that it did not run, which is no damage.
:compare
set "second=missing"
if not exist "%file%" exit /b
set "second=unchecked"
set "found="
for /f "skip=1" %%H in ('certutil.exe -hashfile "%file%" SHA256') do if not defined found set "found=%%H"
if not defined found exit /b
set "second=changed"
if "%found:~0,63%"=="%found%" set "second=unreadable"
if "%found%"=="%~1" set "second="
exit /b

@failures@
