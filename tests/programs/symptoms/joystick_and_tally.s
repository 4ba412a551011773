; total == 12000 on c64: the interrupt's joystick scan uses a zero page byte that is promised to the program.
; After https://github.com/commanderx16/x16-rom/issues/58
step = $02

.proc main
        sei
        lda #<scan_joystick
        sta $0314
        lda #>scan_joystick
        sta $0315
        cli
        lda #20
        sta rows
next:   lda #3
        jsr add_row
        dec rows
        bne next
        jmp finished
.endproc

finished: jmp finished

; Adds A to the total, once for each of 200 cells.
.proc add_row
        sta step
        ldx #200
next:   lda total
        clc
        adc step
        sta total
        bcc same
        inc total+1
same:   dex
        bne next
        rts
.endproc

.proc scan_joystick
        lda $dc00
        eor #$ff
        and #$1f
        sta $02 ; GUILTY FIX: s/.02/scratch/
        eor held
        and $02 ; GUILTY FIX: s/.02/scratch/
        sta pressed
        lda $02 ; GUILTY FIX: s/.02/scratch/
        sta held
        jmp $ea31
.endproc

total:  .word 0
rows:   .byte 0
held:   .byte 0
pressed: .byte 0
scratch: .byte 0
