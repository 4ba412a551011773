; sum == 136 on c64: a branch skips the instruction that restores A, so a load goes to the screen and not to memory.
; After https://github.com/commanderx16/x16-rom/pull/51
LENGTH = 16

.proc main
        lda #0
        jsr load_command
        ldx #LENGTH-1
next:   lda level,x
        clc
        adc sum
        sta sum
        bcc same
        inc sum+1
same:   dex
        bpl next
        jmp finished
.endproc

finished: jmp finished

; A is the target: zero for memory, anything else for the screen.
.proc load_command
        sta target
        jsr parse_options
        bcc start ; GUILTY FIX: s/start/plain/
        stx target
plain:  lda target
start:  jmp load
.endproc

; Sets the carry, with the target in X, if the command names one.
.proc parse_options
        lda command
        sta device
        ldx command+1
        cpx #1
        rts
.endproc

.proc load
        tay
        ldx #LENGTH-1
next:   lda file,x
        cpy #0
        bne screen
        sta level,x
        beq stored
screen: sta $0400,x
stored: dex
        bpl next
        rts
.endproc

sum:    .word 0
target: .byte 0
device: .byte 0
command: .byte 8, 0
file:   .byte 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16
level:  .res LENGTH
